"""The quick ways through long tables and logs give what the plain way gives."""

import random

import pytest

from benchloom.parse import file
from benchloom.parse.documents import whole
from benchloom.parse.formats.general import table
from benchloom.parse.logs import stretches
from benchloom.parse.tables.finding import bulk
from tests.parse.reads import SAMPLES, clean, read

pytestmark = pytest.mark.slow

ODD_ROWS = [
    "",
    "a,1",
    "warming up",
    "a,x,8,OOM,OOM,true",
    "a,x,8,0,5,true",
    "a,x,8,1.5,2,false",
    "a,x,8,2 s,2,true",
    "a,x,8,,2,true",
    "a,x,8,-1,2,true",
    "Total,,,5,5,",
]
HEADERS = {
    "wide": "op,backend,n,time (ms),mem (MB),correct",
    "variants": "op,dtype,n,main (ms),PR (ms),correct",
    "long": "op,metric,n,value,trial,correct",
}


def in_full(found):
    lines = [int(line) for part in found.parsed.parts for line in part.rows["line"]]
    return list(zip(lines, found.rows, strict=True)), found.parsed.problems


@pytest.mark.parametrize("kind", HEADERS)
@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("seed", range(2))
def test_whole_columns_give_what_single_cells_give(monkeypatch, kind, separator, seed):
    draw = random.Random(seed)
    second = ["time_ms", "mem_mb"] if kind == "long" else ["x", "y"]
    rows = [
        f"{draw.choice(['a', 'b', 'sum'])},{draw.choice(second)},{draw.choice([8, 16])},"
        f"{draw.uniform(1, 9):.2f},{draw.randint(101, 109)},true"
        for _ in range(1500)
    ]
    for odd in [*ODD_ROWS, HEADERS[kind]]:
        odd = odd.replace("2 s", "2") if kind == "long" else odd
        rows.insert(draw.randrange(5, len(rows)), odd)
    text = "\n".join(["Results", HEADERS[kind], *rows, ""])
    text = text if separator == "," else text.replace(",", ";").replace(".", ",")
    slow = in_full(read(text))
    held = []
    monkeypatch.setattr(table, "LINES_FOR_BULK", 100)
    groups = bulk.Bulk.groups
    monkeypatch.setattr(bulk.Bulk, "groups", lambda own, at: held.append(own) or groups(own, at))
    assert in_full(read(text)) == slow
    assert len(held[0].lines) > 500


def test_two_long_tables_of_one_width_stay_apart(monkeypatch):
    monkeypatch.setattr(table, "LINES_FOR_BULK", 100)
    found = clean("op,time (s)\n" + "a,1.5\n" * 900 + "op,mem (B)\n" + "a,2.5\n" * 900)
    assert (found.of("time"), found.of("mem")) == ({"a": [1.5] * 900}, {"a": [2.5] * 900})


def chatter(count):
    return "".join(
        f"10:21:30 INFO step {i} of the run took {i % 97}.5 ticks\n" for i in range(count)
    )


@pytest.fixture
def in_pieces(monkeypatch):
    """The lengths of the texts that the readers were given."""
    lengths, read_text = [], whole.read_text

    def measured(name, text, *rest):
        lengths.append(len(text))
        return read_text(name, text, *rest)

    monkeypatch.setattr(file, "PIECE_BYTES", 2000)
    monkeypatch.setattr(whole, "read_text", measured)
    return lengths


@pytest.mark.parametrize("name", sorted(set(SAMPLES) - {"named-values.txt", "sentences.txt"}))
def test_a_document_is_found_in_a_long_log(in_pieces, name):
    log = f"{chatter(1500)}\n{SAMPLES[name]}\n{chatter(1500)}"
    found, alone = read(log), clean(SAMPLES[name])
    assert (found.rows, found.errors) == (alone.rows, [])
    assert [line for line, _ in in_full(found)[0]] == [line + 1501 for line, _ in in_full(alone)[0]]
    assert max(in_pieces) < len(log) / 10


def test_labels_far_above_their_tables_still_name_them(in_pieces):
    rows = "".join(f"k{index},1.5\n" for index in range(900))
    log = "".join(f"{side}:\n{chatter(900)}\nop,time (s)\n{rows}\n" for side in ("Before", "After"))
    found = clean(log).of("time", "section")
    assert (len(found), found["k899 After"]) == (1800, [1.5])
    assert in_pieces


def test_a_bad_row_keeps_its_line(in_pieces):
    assert read(f"{chatter(3000)}op,n,time (s)\na,1,1.5\nb,2\nc,1,2.5\n").has_error(3003, "2 cells")
    assert in_pieces


@pytest.mark.parametrize("kind", ["words", "objects"])
def test_other_chatter_is_passed_over_too(in_pieces, monkeypatch, kind):
    draw = random.Random(0)
    lines = (
        f'step {{"loss": {draw.random():.3f}}} done\n'
        if kind == "objects"
        else f"worker: {' '.join(''.join(draw.choices('klmnopqrs', k=6)) for _ in range(6))}\n"
        for _ in range(3000)
    )
    monkeypatch.setattr(stretches, "_MOST_LINES", 500)
    log = "".join(lines) + "\nop,time (s)\na,1.5\n"
    assert clean(log).of("time") == {"a": [1.5]}
    assert max(in_pieces) < len(log) / 10


def test_units_in_the_cells_of_a_long_table(monkeypatch):
    monkeypatch.setattr(table, "LINES_FOR_BULK", 100)
    found = clean("op,time\n" + "a,1.5 s\na,250ms\n" * 900)
    assert found.of("time") == {"a": [1.5, 0.25] * 900}
