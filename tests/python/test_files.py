"""`write_instances` and `read_results`."""

import os
import pickle

import numpy as np
import pytest
from google.protobuf.json_format import ParseDict
from solvemill.instance_pb2 import Instance
from solvemill.result_pb2 import Result

import solvemill
from support import THREE_MOVES, run_cli, solve_file


@pytest.mark.parametrize("suffix", [".binpb", ".binpb.zst", ".binpb.gz"])
def test_files_round_trip_through_the_cli(tmp_path, instances, expected, suffix):
    source, results = tmp_path / f"instances{suffix}", tmp_path / f"results{suffix}"
    mixed = [ParseDict(instances[0], Instance()), *instances[1:]]
    assert solvemill.write_instances(source, iter(mixed * 2)) == 2 * len(instances)
    assert solve_file(source)[: len(instances)] == expected
    run_cli("solve", source, "-o", results)
    assert list(solvemill.read_results(results)) == [
        ParseDict(row, Result()) for row in solve_file(source)
    ]


def test_records_may_span_reads(tmp_path):
    ids = ["x" * size for size in (0, 127, 200, 700_000, 3_000_000, 1)]
    solvemill.write_instances(tmp_path / "in.binpb", [Instance(id=id_) for id_ in ids])
    run_cli("solve", tmp_path / "in.binpb", "-o", tmp_path / "out.binpb")
    results = list(solvemill.read_results(tmp_path / "out.binpb"))
    assert [result.id for result in pickle.loads(pickle.dumps(results))] == ids


def test_writes_the_values_of_numpy_and_pandas(tmp_path):
    rows = [
        {"id": 7, "puzzle": {"tiles": np.array(THREE_MOVES)}, "sharks": float("nan")},
        {"id": 8.0, "hide_and_seek": {"start": np.float32(5), "target": np.int64(17)}},
    ]
    solvemill.write_instances(tmp_path / "in.binpb", rows)
    results = solve_file(tmp_path / "in.binpb")
    assert [(result["id"], result["answer"]) for result in results] == [("7", 3), ("8", 2)]


def test_follows_a_symlink_preserves_the_mode_and_writes_to_a_fifo(tmp_path):
    real, link, fifo = (tmp_path / name for name in ("real", "link", "fifo"))
    real.touch(0o600)
    link.symlink_to(real)
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        for path in (link, fifo):
            solvemill.write_instances(path, [{}])
        assert pipe.read() == real.read_bytes() == b"\x0a\x00"
    assert (link.is_symlink(), fifo.is_fifo(), real.stat().st_mode & 0o777) == (True, True, 0o600)


@pytest.mark.parametrize("name", ["in.jsonl", "in.TXT.gz"])
def test_rejects_a_text_format_extension(tmp_path, name):
    with pytest.raises(ValueError, match="names another format"):
        solvemill.write_instances(tmp_path / name, [])


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        ({"puzzle": {"gaol": [0]}}, "gaol"),
        ({"hide_and_seek": {"start": 1, "target": float(10**18 - 1)}}, "too large to be exact"),
        ({"id": "x" * (17 << 20)}, "16 MiB"),
    ],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, invalid_row, message):
    path = tmp_path / "instances.binpb"
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match=f"instance 5000: .*{message}"):
        solvemill.write_instances(path, [{}] * 5000 + [invalid_row])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_every_truncation_and_corrupt_byte_is_detected(tmp_path, instances):
    source, path = tmp_path / "instances.binpb", tmp_path / "results.binpb"
    solvemill.write_instances(source, instances[-4:])
    run_cli("solve", source, "-o", path)
    original = path.read_bytes()

    def assert_rejected(content, message):
        path.write_bytes(content)
        with pytest.raises(solvemill.ResultFileError, match=message):
            list(solvemill.read_results(path))

    for offset in range(len(original)):
        assert_rejected(original[:offset], "incomplete|the file is truncated")
        assert_rejected(
            original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :],
            "results.binpb",
        )
    assert_rejected(original + original, "data follows")
    assert_rejected(source.read_bytes(), "an instance file")


def test_a_path_with_a_null_character_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="null"):
        solvemill.write_instances(f"{tmp_path}/a\0.binpb", [])
    assert list(tmp_path.iterdir()) == []
