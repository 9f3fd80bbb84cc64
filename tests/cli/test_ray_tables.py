"""Tables of rays, as spreadsheets and NumPy save them."""

from pathlib import Path

import numpy as np
import pytest
from support import refusal, run, trace, write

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
        (ROWS.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_table_is_refused_before_any_result(triangle, text, words):
    assert words in refusal("trace", triangle, "--rays", write("rays.csv", text))


def test_columns_and_rows_that_are_not_read_are_reported(triangle):
    assert "3 rows before" in run("trace", triangle, "--rays", "-", input=TABLES["title and units"]).stderr
    assert 'such as "name"' in run("trace", triangle, "--rays", "-", input=TABLES["index and names"]).stderr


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
