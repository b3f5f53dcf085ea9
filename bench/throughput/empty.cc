// The baseline for process startup time.

int main() { return 0; }
