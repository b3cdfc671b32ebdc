"""Write the simulated HDF5 samples in this directory with the trackers' own libraries.

The tests need only the files. To regenerate them, install tables and sleap-io, and run this module.
Point p of animal a in frame f is at x = 100 a + 10 p + f and y = 50 + p, with likelihood 0.9.
"""

import gzip
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

ANIMALS, POINTS, FRAMES = ["mum", "pup"], ["nose", "tail"], range(4)


def write_deeplabcut(directory):
    for name, animals in (("one", ANIMALS[:1]), ("two", ANIMALS)):
        levels = {"scorer": ["DLC_net"], "individuals": animals, "bodyparts": POINTS}
        levels["coords"] = ["x", "y", "likelihood"]
        columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
        pairs = list(product(range(len(animals)), range(len(POINTS))))
        rows = [np.ravel([(100 * a + 10 * p + f, 50 + p, 0.9) for a, p in pairs]) for f in FRAMES]
        frame = pd.DataFrame(rows, columns=columns if name == "two" else columns.droplevel(1))
        for layout in ("table", "fixed"):
            frame.to_hdf(directory / f"dlc_{name}_{layout}.h5", key="tracks", format=layout)
    frame = frame.astype({column: "float32" for column in frame if column[-1] == "y"})
    frame.to_hdf(
        directory / "dlc_two_blocks.h5", key="df_with_missing", format="table", complevel=5
    )
    pd.DataFrame({"mass": [1.0]}).to_hdf(directory / "plain.h5", key="animals")


def write_sleap(directory):
    import sleap_io

    skeleton, tracks = sleap_io.Skeleton(POINTS), [sleap_io.Track(name) for name in ANIMALS]

    def build_frame(video, frame_index):
        instances = []
        for a, track in enumerate(tracks):
            pose = np.array([(100.0 * a + 10 * p + frame_index, 50 + p) for p in range(2)])
            is_corrected = (a, frame_index) == (0, 2)
            options = {"skeleton": skeleton, "track": track}
            instances.append(
                sleap_io.PredictedInstance.from_numpy(
                    pose + 15 * is_corrected, point_scores=np.full(2, 0.9), score=0.9, **options
                )
            )
            if is_corrected:
                instances.append(sleap_io.Instance.from_numpy(pose, **options))
        return sleap_io.LabeledFrame(video, frame_index, instances[:: (-1) ** frame_index])

    def build_labels(*paths):
        videos = [sleap_io.Video(path, open_backend=False) for path in paths]
        return sleap_io.Labels([build_frame(video, f) for video in videos for f in FRAMES])

    labels, project = build_labels("C:\\videos\\m1.mp4"), build_labels("a/m1.mp4", "b/m1.mp4")
    sleap_io.save_slp(labels, str(directory / "sleap.slp"))
    sleap_io.save_slp(project, str(directory / "project.slp"))
    for preset in ("matlab", "standard"):
        sleap_io.save_analysis_h5(labels, str(directory / f"sleap_{preset}.h5"), preset=preset)
    for layout in ("frames", "instances", "points"):
        sleap_io.save_csv(labels, str(directory / f"sleap_{layout}.csv"), format=layout)
    sleap_io.save_csv(project, str(directory / "project.csv"), format="instances")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_deeplabcut(Path(scratch))
        write_sleap(Path(scratch))
        for path in Path(scratch).iterdir():
            content = gzip.compress(path.read_bytes(), mtime=0)
            Path(__file__).with_name(f"{path.name}.gz").write_bytes(content)
