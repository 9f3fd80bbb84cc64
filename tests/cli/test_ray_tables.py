"""Tables of rays, as spreadsheets and NumPy save them."""

from pathlib import Path

import numpy as np
import pytest
from support import level, load_csv, refusal, run, trace, write, write_obj

RAYS = np.array([[1, 1, 4.5, 0, 0, -1], [9, 9, 5, 0, 0, -1]])
RESULTS = ["0,4.5,0.25,0.25,0,0,0", "1,inf,0,0,-1,-1,-1"]
ROWS = "1,1,4.5,0,0,-1\n9,9,5,0,0,-1\n"
HEADER = "ox,oy,oz,dx,dy,dz\n"

TABLES = {
    "plain": ROWS,
    "no last line end": ROWS.strip(),
    "header": HEADER + ROWS,
    "title and units": "Rays for the east wing\n,,,,,\n" + HEADER + "m,m,m,-,-,-\n" + ROWS,
    "header of other names": "x,y,z,i,j,k\n" + ROWS,
    "header with spaces": "origin x;origin y;origin z;dir x;dir y;dir z\n" + ROWS.replace(",", ";"),
    "byte order mark and CRLF": "\ufeff" + ROWS.replace("\n", "\r\n"),
    "CR": ROWS.replace("\n", "\r"),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "tabs that line up": "ox\t\toy\toz\tdx\tdy\tdz\n\t1\t1\t4.5\t0\t0\t-1\n9\t\t9\t5\t0\t0\t-1\n",
    "tabs around empty cells and text": "\tname\tox\toy\toz\tdx\tdy\tdz\ttmin\ttmax\n"
    "0\tmy ray\t1\t1\t4.5\t0\t0\t-1\t\t9\n\n\t\t1\t1\t5\t0\t0\t-1\t\t4\n",
    "tabs in the header alone": HEADER.replace(",", "\t") + ROWS.replace(",", " "),
    "a comment that names columns": "# columns,ox,oy,oz,dx,dy,dz\n#Note\n" + ROWS,
    "very many columns": HEADER.strip() + ",c" * 250 + "\n" + ROWS.replace("\n", "," * 300 + "\n"),
    "spaces": "  " + ROWS.replace(",", "   ").replace("\n", " \n"),
    "comma and space": (HEADER + ROWS).replace(",", " , "),
    "decimal comma": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + (HEADER + ROWS).replace(",", ";"),
    "blank rows": "\n" + HEADER + "\n" + ROWS.replace("\n", "\n \n,,,,,\n"),
    "comments": "# 2 rays, by hand\n" + ROWS.replace("\n", " # note\n# more\n"),
    "quotes": '"' + (HEADER + ROWS).strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "last comma": (HEADER + ROWS).replace("\n", ",\n"),
    "range": "1,1,4.5,0,0,-1,0,Inf\n1,1,5,0,0,-1,0,4\n",
    "empty range": "1,1,4.5,0,0,-1,,\n1,1,5,0,0,-1,6,\n",
    "columns in another order": "DX,DY,DZ,OX,OY,OZ\n0,0,-1,1,1,4.5\n0,0,-1,9,9,5\n",
    "NumPy's header": "# dx dy dz ox oy oz\n0 0 -1 1 1 4.5\n0 0 -1 9 9 5\n",
    "index and names": ',name,ox,oy,oz,dx,dy,dz,tmax\n0,"a, #1",1,1,4.5,0,0,-1,9\n1,b #2,1,1,5,0,0,-1,4\n',
}


@pytest.mark.parametrize("name", TABLES)
def test_each_way_to_write_the_rays_gives_the_same_results(triangle, name):
    assert trace(triangle, TABLES[name]) == RESULTS


@pytest.mark.parametrize("kind", ["<f2", "<f4", "<f8", ">f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy_is_read_in_either_order_and_any_float_width(triangle, kind, order):
    np.save("rays.npy", np.array(RAYS, kind, order=order))
    assert run("trace", triangle, "--rays", "rays.npy").stdout.splitlines()[1:] == RESULTS


@pytest.mark.parametrize(
    ("rays", "count"),
    [(RAYS[0], 1), (np.tile(RAYS, (3, 1, 1)), 6), (RAYS[:0], 0), (RAYS.astype(int), 2)],
)
def test_every_axis_of_an_npy_but_the_last_counts_rays(triangle, rays, count):
    np.save("rays.npy", rays)
    assert len(run("trace", triangle, "--rays", "rays.npy").stdout.splitlines()) == 1 + count


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            ROWS + "1,1,5,0,0\n",
            "line 3: expected 6 or 8 numbers (ox,oy,oz,dx,dy,dz[,tmin,tmax]), but found 5",
        ),
        ("0,1,1,5,0,0,-1\n", "but found 7"),
        ("1,1,5,0,0,-1,0,9,9\n", "but found 9"),
        (ROWS + "1,,5,0,0,-1\n", "line 3: oy has no value"),
        (ROWS + "1,1,5m,0,0,-1\n", 'line 3: expected a number, but found "5m"'),
        (
            ROWS + "#DIV/0!,1,5,0,0,-1\n",
            'line 3: expected a number, but found "#DIV/0!"',
        ),
        ("#N/A," * 6 + "\n" + ROWS, 'line 1: expected a number, but found "#N/A"'),
        ("1,1,5,0,0,-1,#NAME?,9\n", 'found "#NAME?"'),
        ("1,1,x,0,0,-1\n", 'line 1: expected a number, but found "x"'),
        ("dx,dy,dz,x,y,z\n" + ROWS, "line 1: the header does not fit"),
        ("ox,oy,oz,dx,dy,dz,ox\n", "names a column twice"),
        (
            "ox,oy,oz,dx,dy,dz,id\n1,1,5,0,0,-1,1,2\n",
            "the row has 8 fields, but the header has 7",
        ),
        (
            "ox,oy,oz,dx,dy,dz,id,weight\n1,1,5,0,0,-1,1,2\n",
            'column "id" may or may not be',
        ),
        ("1,5 1 5 0 0 -1\n", "line 1"),
        ("1,5\t1\t5\t0\t0\t-1\n", 'line 1: expected a number, but found "1,5"'),
        ("ox\toy\toz\tdx\tdy\tdz\ttmin\ttmax\n1\t\t5\t0\t0\t-1\t0\t\n", "line 2: oy has no value"),
        (ROWS.replace(",", "|"), "no row has 6 or 8 numbers"),
        (HEADER.strip() + ",c" * 300 + "\n" + ROWS.replace("\n", ",1" * 300 + "\n"), "the header has 256"),
        ("1;1;5;0;0;-1," + "0" * 70, "line 1: expected a number"),
        (ROWS.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_table_is_refused_before_any_result(triangle, text, words):
    assert words in refusal("trace", triangle, "--rays", write("rays.csv", text))


def test_columns_and_rows_that_are_not_read_are_reported(triangle):
    assert "3 rows before" in run("trace", triangle, "--rays", "-", input=TABLES["title and units"]).stderr
    assert 'such as "name"' in run("trace", triangle, "--rays", "-", input=TABLES["index and names"]).stderr


def test_a_first_row_that_may_be_a_header_is_reported(triangle):
    assert "is read as data" in run("trace", triangle, "--rays", "-", input="0,1,2,3,4,5\n" + ROWS).stderr
    assert run("trace", triangle, "--rays", "-", input=HEADER + "0,1,2,3,4,5\n" + ROWS).stderr == ""


@pytest.mark.parametrize("text", ["", HEADER, "x,y,z,i,j,k\n", "a,b,c,d,e,f,g,h\n"])
def test_a_table_with_no_rays_gives_no_rows_and_a_warning(triangle, text):
    done = run("trace", triangle, "--rays", "-", input=text)
    assert len(done.stdout.splitlines()) == 1
    assert "no rows of numbers" in done.stderr


def test_a_bad_table_of_points_names_their_columns(triangle):
    assert "expected 3 numbers (x,y,z), but found 2" in refusal(
        "nearest", triangle, "--points", "-", input="1,2"
    )


@pytest.mark.parametrize("kind", ["i1", "u1", "<i2", ">u2", ">i4", "<u4", ">i8", "<u8"])
def test_npy_of_integers_is_read(triangle, kind):
    np.save("rays.npy", np.array([[1, 1, 0, 0, 0, 1, 0, 9]], kind))
    assert run("trace", write_obj(triangle, [level(5)]), "--rays", "rays.npy").stdout.endswith(
        "0,5,0.25,0.25,0,0,0\n"
    )


def test_float16_keeps_its_infinities_nans_and_smallest_numbers(triangle):
    rays = [[1, 1, 2**-24, 0, 0, -1, 0, np.inf], [1, 1, 5, 0, 0, -1, 0, np.nan]]
    with Path("rays.npy").open("wb") as file:
        np.lib.format.write_array(file, np.array(rays, "f2"), version=(2, 0))
    hits = load_csv(run("trace", triangle, "--rays", "rays.npy", status=1).stdout)
    assert np.float32(hits[0, 1]) == 2**-24
    assert np.isnan(hits[1, 1])


@pytest.mark.parametrize(
    ("version", "header", "words"),
    [
        (0, "{}", "version 0"),
        (4, "{}", "version 4"),
        (1, "{'descr': ", "plain floats"),
        (1, "{'descr': '<f8', 'shape': (-1, 6)}", "no array can have"),
        (1, f"{{'descr': '<f8', 'shape': ({2**40}, {2**40}, 6)}}", "no array can have"),
        (1, "{'descr': '<f8', 'shape': (1, 6), 'fortran_order':", "claims 1 rows, but the file holds 0"),
        (1, "{'descr': '<f8', 'shape': (2, 2, 6), 'fortran_order': True}", "two axes, not 3"),
    ],
)
def test_a_bad_npy_header_is_refused(triangle, version, header, words):
    write("rays.npy", b"\x93NUMPY" + bytes([version, 0, len(header), 0]) + header.encode())
    assert words in refusal("trace", triangle, "--rays", "rays.npy")


def test_a_fault_deep_in_a_long_table_has_its_line(triangle):
    assert "line 160001:" in refusal(
        "trace", triangle, "--rays", write("rays.csv", ROWS * 80000 + "oops\n" + ROWS)
    )


def test_a_bad_array_is_refused(triangle):
    np.save("wide.npy", RAYS.T)
    np.save("records.npy", np.zeros(2, [("ox", "f4")]))
    np.save("cut.npy", RAYS)
    write("cut.npy", Path("cut.npy").read_bytes()[:-1])
    np.savez("rays.npz", RAYS)
    causes = {
        "wide.npy": "has length 2",
        "records.npy": "not records",
        "cut.npy": "holds 1",
        "rays.npz": "zip",
    }
    for name, words in causes.items():
        assert words in refusal("trace", triangle, "--rays", name)
