import csv
from pathlib import Path

import numpy as np
import pytest
from files.making import classify, save_text, scattered

from fewpoint.core.errors import FewpointError
from fewpoint.io import read

XYZ = scattered(300)  # more lines than are looked at to find the dialect


def lines(pattern):
    return "".join(pattern.format(*point) + "\n" for point in XYZ.tolist())


PLAIN = lines("{},{},{}")
FORMS = {
    "spaces": lines("{} {} {}"),
    "tabs": "x\ty\tz\n" + lines("{}\t{}\t{}"),
    "commas": PLAIN,
    "commas and spaces": "X, Y, Z\n" + lines("{} , {}, {} "),
    "semicolons": "x;y;z\n" + lines("{};{};{}"),
    "decimal commas": "x;y;z\n" + lines("{};{};{}").replace(".", ","),
    "decimal commas and spaces": lines("{} {} {}").replace(".", ","),
    "aligned": "   X   Y   Z\n" + lines("{:14.2f}\t{:14.2f} {:9.2f}  "),
    "cloudcompare": "//X Y Z\n300\n" + lines("{} {} {}"),
    "numpy": "# x y z\n" + lines("{:.18e} {:.18e} {:.18e}"),
    "bom and crlf": "\ufeff" + f"x,y,z\n{PLAIN}".replace("\n", "\r\n"),
    "cr": f"x,y,z\n{PLAIN}".replace("\n", "\r"),
    "title and empty rows": f"Survey of 3 May,,\n,,\nx,y,z\n\n{PLAIN},,\n,,\n",
    "title with x and y": "X and Y in metres\n" + lines("{} {} {}"),
    "comments": f"# made by hand\n{PLAIN}# the end\n",
    "units": f"Easting (m),Northing (m),Height (m)\nm,m,m\n{PLAIN}",
    "units after blanks": "X (m) Y (m) Z [m]\n" + lines("{} {} {}"),
    "quoted": '"x","y","z"\n' + lines('"{}","{}","{}"'),
    "thousands": "x;y;z\n" + lines("{:,};{:,};{:,}").translate(str.maketrans(",.", ".,")),
    "trailing separators": "x,y,z,\n" + lines("{},{},{},"),
    "other order": "z,y,x\n" + lines("{2},{1},{0}"),
    "row numbers": "".join(f"{i},{line}\n" for i, line in enumerate(PLAIN.split(), 1)),
    "pandas index": ",x,y,z\n" + "".join(f"{i},{line}\n" for i, line in enumerate(PLAIN.split())),
    "names first": lines("p,{},{},{}"),
    "joined": "x,y,z\n" + PLAIN.replace(PLAIN.split()[250], "x,y,z\n" + PLAIN.split()[250]),
    "no last newline": PLAIN.strip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_points_and_can_be_written_back(form):
    path = save_text(Path("scan.txt"), FORMS[form])
    assert np.array_equal(read(path).xyz, XYZ)
    after = read(classify(path, "out.txt"))
    assert np.array_equal(after.xyz, XYZ)
    assert (set(after.fields["classification"]), set(after.fields["confidence"])) == ({6}, {0.75})


def test_cloudcompares_header_names_the_fields_and_is_written_back():
    path = save_text(
        Path("cut.asc"), "//X Y Z R G B Scalar_field\n2\n1.5 2 3 255 128 0 0.5\n4 5 6 1 2 3 nan\n"
    )
    cloud = read(path)
    assert list(cloud.fields) == ["red", "green", "blue", "Scalar_field"]
    assert Path(classify(path, "out.asc")).read_text().splitlines() == [
        "//X Y Z R G B Scalar_field classification confidence",
        "2",
        "1.5 2 3 255 128 0 0.5 6 0.75",
        "4 5 6 1 2 3 nan 6 0.75",
    ]


@pytest.mark.parametrize(
    ("name", "rest", "fields"),
    [
        ("a.xyz", ["200 190 180", "40 50 45"], "red green blue"),
        ("a.xyz", ["200 190 180 7", "40 50 45 2"], "red green blue column7"),
        ("a.xyz", ["-1200 200 190 180", "90 40 50 45"], "intensity red green blue"),
        ("a.xyz", ["0 0 1", "0.6 0 0.8"], "column4 column5 column6"),
        ("a.xyz", ["6", "2"], "column4"),
        ("a.pts", ["-1200", "90"], "intensity"),
    ],
)
def test_columns_without_a_header_are_named_only_where_that_is_clear(name, rest, fields):
    assert list(read(save_text(Path(name), f"1.5 2 3 {rest[0]}\n7 5 6 {rest[1]}\n")).fields) == fields.split()


def test_each_station_of_a_pts_file_has_its_own_count():
    assert len(read(save_text(Path("a.pts"), "2\n1 2 3\n4 5 6\n1\n7 8 9\n"))) == 3
    with pytest.raises(FewpointError, match="promises 5 points"):
        read(save_text(Path("a.pts"), "2\n1 2 3\n4 5 6\n3\n7 8 9\n"))


def test_the_coordinates_settle_what_a_mark_in_another_column_means():
    for text in ('1.5,2.5,3,"1,284"\n', "1,5;2,5;3;1.284\n"):
        assert read(save_text(Path("a.csv"), text)).fields["column4"].tolist() == [1284]


def test_decimal_commas_that_start_late_are_not_thousands():
    assert read(save_text(Path("a.csv"), "1;2;3\n" * 300 + "1,234;2;3\n2,5;2;3\n")).xyz[300, 0] == 1.234


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{PLAIN}500001.5,54", "line 301 has 2 values"),
        (f"x,y,z\n\n{PLAIN}1,2,oops\n", "line 303: 'oops' is not a number"),
        ("x,y,z\n1,5,2,5,3,5\n", "line 2 has 6 values"),
        ("1 2 3\n4  6\n", "line 2 has 2 values"),
        ("x,y,z\n#DIV/0!,2,3\n1,2,3\n", "line 2: '#DIV/0!' is not a number"),
        ("x,y\n1,2\n", "no z coordinate"),
        ("x,y,z,x\n1,2,3,4\n", "two fields called 'x'"),
        ("1,234;2.345;3\n", "decimal mark is not clear"),
    ],
)
def test_a_fault_is_refused_with_its_place(text, cause):
    with pytest.raises(FewpointError, match=cause):
        read(save_text(Path("bad.csv"), text))


def test_a_column_of_text_is_kept_as_text_and_refused_where_it_cannot_be():
    path = save_text(Path("in.csv"), 'x,y,z,note\n1,2,3,=1+1\n4,5,6,"oak, old"\n')
    rows = list(csv.DictReader(Path(classify(path, "out.csv")).read_text().splitlines()))
    assert [row["note"] for row in rows] == ["'=1+1", "oak, old"]
    assert list(read("out.csv").fields["note"]) == ["=1+1", "oak, old"]
    with pytest.raises(FewpointError, match=r"'note' of in\.csv holds text"):
        classify(path, "out.laz")


def test_words_in_another_encoding_are_refused_and_not_garbled():
    Path("trees.csv").write_bytes(("x,y,z,species\n" + lines("{},{},{},Föhre")).encode("cp1252"))
    with pytest.raises(FewpointError, match=r"trees\.csv holds 'F.hre'.*UTF-8"):
        read("trees.csv")


@pytest.mark.parametrize("header", ["", "x,y,z,id\n"])
@pytest.mark.parametrize("ids", [["007", "120", "000", "4500"], ["007", "7", "0012", "30"]])
def test_ids_keep_their_leading_zeros(header, ids):
    rows = "".join(f"{line},{name}\n" for line, name in zip(PLAIN.split(), ids * 75, strict=True))
    classify(classify(save_text(Path("in.csv"), header + rows), "first.csv"), "second.csv")
    assert [row[3] for row in csv.reader(Path("second.csv").read_text().splitlines()[1:])] == ids * 75


def test_numbers_that_are_padded_with_zeros_are_still_numbers():
    save_text(Path("in.xyz"), "x y z intensity\n" + lines("{} {} {} 007"))
    assert set(read(classify("in.xyz", "out.laz")).fields["intensity"]) == {7}
    assert Path(classify("in.xyz", "out.xyz")).read_text().splitlines()[1].split()[3] == "007"


def test_only_the_last_station_of_a_pts_file_can_be_cut_short(caplog):
    assert len(read(save_text(Path("a.pts"), "5\n1 2 3\n4 5 6\n1\n7 8 9\n"))) == 3
    assert "says that it has 6 points, but has 3" in caplog.text
    with pytest.raises(FewpointError, match="cut short"):
        read(save_text(Path("a.pts"), "1\n1 2 3\n4 5 6\n2\n7 8 9\n"))


@pytest.mark.parametrize(
    ("stored", "names"), [("w,w,w_2", ["w", "w_3", "w_2"]), ("450,550,650", ["450", "550", "650"])]
)
def test_odd_and_clashing_names_lose_no_field(stored, names):
    path = save_text(Path("in.csv"), f"x,y,z,{stored}\n" + lines("{},{},{},1,2,3"))
    after = read(classify(path, "out.csv"))
    assert np.array_equal(after.xyz, XYZ)
    assert [after.fields[name][0] for name in names] == [1, 2, 3]
