import pytest
from oracles.cleaned import clean_texts


def clean_header(header):
    count = header.count(",") + 1
    rows = (",".join(str(20 - index + time) for index in range(count)) for time in range(2))
    return clean_texts(f"time,{header}\n" + "".join(f"{t},{row}\n" for t, row in enumerate(rows)))


@pytest.mark.parametrize(
    ("header", "animals", "axis"),
    [
        ("X1,Y1,X2,Y2", ["1", "2"], "x"),
        ("Ann_x,Ann_y,Bob_x,Bob_y", ["Ann", "Bob"], "x"),
        ("x.Ann,y.Ann,x.Bob,y.Bob", ["Ann", "Bob"], "x"),
        ("fish1X,fish1Y,fish2X,fish2Y", ["fish1", "fish2"], "x"),
        ("A x (cm),A y (cm),B x (cm),B y (cm)", ["A", "B"], "x"),
        ("lon_A,lat_A,lon_B,lat_B", ["A", "B"], "lon"),
    ],
)
def test_each_pair_of_columns_is_an_animal(header, animals, axis):
    cleaned = clean_header(header)
    assert cleaned.rows["animal"].tolist() == [name for name in animals for _ in range(2)]
    assert cleaned.rows[axis].tolist() == [20, 21, 18, 19]
    assert cleaned.metadata.length_unit == ("cm" if "cm" in header else None)


def test_other_columns_follow_their_animal():
    rows = clean_header("A_x,A_y,A_speed,B_x,B_y,B_speed,light").rows
    assert rows[["speed", "light"]].values.tolist() == [[18, 14], [19, 15], [15, 14], [16, 15]]


@pytest.mark.parametrize("template", ["{point}_{animal}_{value}", "{animal}_{point}_{value}"])
def test_body_points_of_several_animals(template):
    names = [
        template.format(point=point, animal=animal, value=value)
        for animal in "12"
        for point in ("Nose", "Tail_base")
        for value in "xyp"
    ]
    rows = clean_header(",".join(names)).rows.query("time == 0")
    assert rows[["animal", "point", "x", "likelihood"]].values.tolist() == [
        ["1", "Nose", 20, 18],
        ["1", "Tail_base", 17, 15],
        ["2", "Nose", 14, 12],
        ["2", "Tail_base", 11, 9],
    ]


@pytest.mark.parametrize(
    "header",
    [
        "acc_x,acc_y,gyro_x,gyro_y",
        "bno_x,bno_y,bno_z,mpu_x,mpu_y,mpu_z",
        "start_x,start_y,end_x,end_y",
        "x2,y2,x1,y1",
        "x,y,a_x,a_y,b_x,b_y",
    ],
)
def test_other_pairs_of_columns_stay(header):
    assert len(clean_header(header).rows) == 2
