{
  global: solvemill_*;
  local: *;
};
