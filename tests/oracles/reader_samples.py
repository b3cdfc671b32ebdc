"""Small files in every format, shared by the tests of the readers."""

import gzip
import io
import zipfile
from pathlib import Path

import openpyxl

PLAIN_CSV = """animal,time,lon,lat,colony
007,2021-04-13 10:00:00,139.25,38.5,Søren's rock
007,2021-04-13 10:01:00,139.251,38.501,Søren's rock
7,2021-04-13 10:00:00,139.5,38.25,Île du nord
"""
PRESSES = """\
Time,Media file path,FPS,Subject,Behavior,Behavioral category,Modifier 1,Modifier 2,Status
1.500,a.mp4,25,Rex,groom,social,Ann,None,START
2.000,a.mp4,25,Rex,groom,social,Bob,"head,tail",START
2.250,a.mp4,25,,alarm,,,,POINT
3.000,a.mp4,25,Rex,groom,social,Ann,None,STOP
4.000,a.mp4,25,Rex,groom,social,Bob,"head,tail",STOP
"""
OLD_TABULAR = (
    "Observation id,day 1\n\nPlayer #1,a.mp4\n\nindependent variables\nvariable,value\n"
    f"Site,north\nTime,noon\n\n{PRESSES}"
)
NEW_TABULAR = """\
Observation id,FPS,Site,Time,Subject,Behavior,Modifier #1,Modifier #2,Behavior type,Time
day 1,25,north,noon,Rex,groom,Ann,None,START,1.500
day 1,25,north,noon,Rex,groom,Bob,"head,tail",START,2.000
day 1,25,north,noon,,alarm,,,POINT,2.250
day 1,25,north,noon,Rex,groom,Ann,None,STOP,3.000
day 1,25,north,noon,Rex,groom,Bob,"head,tail",STOP,4.000
"""
AGGREGATED = """\
Observation id,Site,Time,Subject,Behavior,Modifiers,Behavior type,Start (s),Stop (s),Duration (s)
day 1,north,noon,Rex,groom,Ann |None,STATE,1.500,3.000,1.500
day 1,north,noon,Rex,groom,"Bob|head,tail",STATE,2.000,4.000,2.000
day 1,north,noon,No focal subject,alarm,,POINT,2.250,2.250,NA
"""
ONE_ANIMAL = """\
scorer,DLC_net,DLC_net,DLC_net,DLC_net,DLC_net,DLC_net
bodyparts,nose,nose,nose,tail,tail,tail
coords,x,y,likelihood,x,y,likelihood
0,1.5,2,0.9,3,4,0.1
5,,,1.0,7,8.25,0.8
"""
TWO_ANIMALS = """\
scorer,n,n,n,n,n,n,n,n,n
individuals,individual1,individual1,individual1,individual2,individual2,individual2,single,single,single
bodyparts,nose,nose,nose,nose,nose,nose,corner,corner,corner
coords,x,y,likelihood,x,y,likelihood,x,y,likelihood
0,1.5,2,0.9,3,4,0.9,0,0,1
"""
SLEAP = """\
track,frame_idx,instance.score,head.score,head.x,head.y,tail.base.x,tail.base.y,tail.base.score
mum,0,0.9,0.8,1.5,2,3,4,0.2
pup,5,,,5,6,,,
,5,0.9,0.9,7,8,9,10,0.9
"""
INTERVALS = """\
Caltech Behavior Annotator - Annotation File

Configuration file:
other\to

S1:\tstart\tend\ttype
-----------------------------
   \t1\t10\tother
   \t11\t25\tnose poke

S2:\tstart\tend\ttype
-----------------------------
   \t1\t25\tbite
"""
GPX = """\
<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:x">
<metadata><time>2030-01-01T00:00:00Z</time></metadata>
<wpt lat="1" lon="1"><name>nest</name></wpt>
<trk><name>Mö</name><trkseg>
<trkpt lat="38.5" lon="139.25"><ele>12</ele><time>2021-04-13T07:00:00Z</time></trkpt>
<trkpt lon="139.26" lat="38.51"><time>2021-04-13T07:01:00</time>
<extensions><x:speed>1.5</x:speed></extensions></trkpt>
<trkpt lat="38.52" lon="139.27"/>
</trkseg></trk></gpx>
"""
ECOHAB_NAME = "20200301_230000.txt"
ECOHAB = (
    "1\t2020.03.01\t23:10:00.250\t6\t1500\t0065-01\r\n"
    "2\t2020.03.01\t23:09:59.000\t1\t20\t0065-02\t\r\n"
    "3\t2020.03.02\t00:00:01.000\t2\t300\t0065-01\t\r\n"
)
SETUP = (
    "# ours\n[setup]\nname = two\n[cage A]\nentrance_antenna1 = 1\n[cage B]\n"
    "entrance_antenna1 = 2\ninternal_antenna1 = 6\n[tunnel 1]\nentrance_antenna1 = 1\n"
    "entrance_antenna2 = 2\n"
)
FEEDER = (
    "F1DATA\r06200004E4 01/13/20 10:48:49\r0000000000 01/13/20 10:48:50\r"
    "0700000001 02/01/20 07:00:00\r"
)
VISITS = (
    "VisitID\tAnimalTag\tStart\tEnd\tCage\tCorner\tAntennaDuration\r\n"
    "0\t900000000000001\t2020-07-01 {0}:10:00.000\t2020-07-01 {0}:10:02.500\t1\t3\t2,25\r\n"
    "1\t900000000000002\t2020-07-01 {0}:20:00.000\t2020-07-01 {0}:21:00.000\t2\t1\t7,5\r\n"
)
ANIMALS = (
    "AnimalName\tAnimalTag\tSex\tGroupName\nm 1\t900000000000001\tMale\tWT\n"
    "m 2\t900000000000002\tMale\tKO\n"
)
RUN = (
    "<Interval><Start>2020-07-01T{0}:00:00.5+02:00</Start>\n"
    "<End>2020-07-01T{0}:30:00{1}</End></Interval>"
)


def build_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def build_workbook(merged=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell_range in merged:
            sheet.merge_cells(cell_range)
    book.save(content)
    return content.getvalue()


def build_intellicage_archive(hour=12, ending="+02:00", directory="", **members):
    defaults = {"IntelliCage/Visits.txt": VISITS.format(hour), "Animals.txt": ANIMALS}
    defaults["Sessions.xml"] = RUN.format(hour, ending)
    return build_zip({directory + name: text for name, text in (defaults | members).items()})


def select_rows(cleaned, names):
    rows = cleaned.rows[names.split()]
    return [tuple(row) for row in rows.astype(object).where(rows.notna(), None).values]


def save_with_decimal_commas(text):
    """Save as a spreadsheet does where the comma is the decimal mark."""
    text = text.replace(",", ";").replace("head;tail", "head,tail").replace("\n", "\r\n")
    return text.replace(".", ",").replace(",mp4", ".mp4").encode("utf-16")


BORIS_PROJECT = """{"behaviors_conf": {
 "0": {"code": "groom", "type": "State event"}, "1": {"code": "alarm", "type": "Point event"}},
"observations": {"day 1": {
 "type": "MEDIA", "date": "2021-04-13T09:00:00", "time offset": 0.0,
 "file": {"1": ["a.mp4", "b.mp4"], "2": []}, "media_info": {"length": {"a.mp4": 60, "b.mp4": 30}},
 "independent_variables": {"site": "north"},
 "events": [[1.5, "Rex", "groom", "Ann", ""], [2.0, "Rex", "groom", "Bob", ""],
  [2.25, "", "alarm", "", "", 56], [3.0, "Rex", "groom", "Ann", ""],
  [4.0, "Rex", "groom", "Bob", ""]]
}}}"""


def load_pose_sample(name):
    """Return a simulated file that tests/readers/tracking/samples/generate.py wrote."""
    path = Path(__file__).parents[1] / "readers" / "tracking" / "samples" / f"{name}.gz"
    return gzip.decompress(path.read_bytes())
