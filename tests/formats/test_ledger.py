from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from trice.formats.ledger import LedgerEntry, LedgerWriter, is_ledger, ledger_files, read_ledger
from trice.formats.metering import Cost, Usage

NOON = datetime(2027, 1, 5, 12, tzinfo=UTC)


def entry(number, time=NOON):
    usage, cost = Usage(fresh_input=number, output=2), Cost(output=0.25)
    return LedgerEntry(time=time, api="anthropic", usage=usage, cost=cost, response_id=f"m{number}")


def test_proxies_that_write_at_once_lose_nothing(tmp_path):
    def write(first):
        writer = LedgerWriter(tmp_path / "ledger")
        for number in range(first, first + 50):
            writer.append(entry(number, NOON + timedelta(days=number % 2)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(0, 200, 50)))
    files = ledger_files(tmp_path / "ledger")
    assert [path.name[:10] for path in files] == ["2027-01-05"] * 4 + ["2027-01-06"] * 4
    assert all(is_ledger(path.read_bytes()) and path.stat().st_mode & 0o77 == 0 for path in files)
    read = [each for path in files for each in read_ledger(path).entries]
    assert sorted(each.usage.fresh_input for each in read) == list(range(200))


def test_a_line_that_is_cut_anywhere_is_read_once_when_it_is_whole(tmp_path):
    writer = LedgerWriter(tmp_path)
    writer.append(entry(1))
    writer.append(entry(2))
    (path,) = ledger_files(tmp_path)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        first = read_ledger(path)
        path.write_bytes(whole)
        rest = read_ledger(path, first.end)
        assert first.entries + rest.entries == [entry(1), entry(2)]
        assert (first.bad_lines, rest.bad_lines, rest.end) == (0, 0, len(whole))


def test_bad_lines_are_counted_and_a_resaved_file_reads_the_same(tmp_path):
    line = entry(1).model_dump_json().encode()
    later = line[:-1] + b', "added_later": 1}'
    path = tmp_path / "saved.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([line, b"", line[:40], b"\xff", b"{}", later]))
    found = read_ledger(path)
    assert (found.entries, found.bad_lines) == ([entry(1), entry(1)], 3)
