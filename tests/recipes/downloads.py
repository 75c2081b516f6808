"""Small data sets in the layouts of the four downloads, with their flaws."""

import json

import numpy as np


def room(seed, count=400):
    """A floor, a wall and two chairs, as rows of x, y, z, r, g, b."""
    rng = np.random.default_rng(seed)
    boxes = {
        "floor_1": ([0, 0, 0], [1.4, 0.9, 0], [40, 40, 200]),
        "wall_1": ([0, 0, 0], [0, 0.9, 1.5], [220, 220, 220]),
        "chair_1": ([0.3, 0.2, 0.4], [0.5, 0.4, 0.5], [200, 30, 30]),
        "chair_2": ([1.1, 0.6, 0.4], [1.3, 0.8, 0.5], [200, 30, 30]),
    }
    return {
        name: np.hstack([rng.uniform(low, high, (count, 3)) - 15, colour + rng.integers(20, size=(count, 3))])
        for name, (low, high, colour) in boxes.items()
    }


def save(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        np.savetxt(path, content, **{"fmt": "%.6f"} | options)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def damage(path, line, change):
    lines = path.read_bytes().split(b"\n")
    lines[line - 1] = change(lines[line - 1])
    path.write_bytes(b"\n".join(lines))


def s3dis(root):
    top = root / "Stanford3dDataset_v1.2_Aligned_Version"
    for seed, name in enumerate(["Area_1/office_1", "Area_1/office_2", "Area_2/WC_1", "Area_5/office_36"]):
        for thing, rows in room(seed).items():
            save(top / name / f"Annotations/{thing}.txt", rows, fmt="%.3f %.3f %.3f %d %d %d")
        save(top / name / f"{name.split('/')[1]}.txt", "the whole room again, without labels")
        save(top / name / "Annotations/Icon\r", b"")
    save(top / "Area_1/.DS_Store", b"\0")
    save(top / "Area_2/WC_1/Annotations/stairs_1.txt", "-14.000 -14.500 -14.900 9 9 9\n")
    flawed = top / "Area_5/office_36/Annotations"
    save(flawed / "wall_1 (1).txt", (flawed / "wall_1.txt").read_bytes())
    damage(flawed / "floor_1.txt", 7, lambda line: line.replace(b" ", b"\x10", 1))
    damage(flawed / "chair_1.txt", 9, lambda line: line[:5] + b"\x1a" + line[5:])


def ply(rows, labels=None):
    columns = [(axis, "<f4") for axis in "xyz"] + [(name, "u1") for name in ("red", "green", "blue", "alpha")]
    values = [*rows.T, np.full(len(rows), 255)]
    if labels is not None:
        columns, values = [*columns, ("label", "<u2")], [*values, labels]
    kinds = {"<f4": "float", "u1": "uchar", "<u2": "ushort"}
    header = [
        *(
            "ply",
            "format binary_little_endian 1.0",
            "comment VCGLIB generated",
            f"element vertex {len(rows)}",
        ),
        *(f"property {kinds[kind]} {name}" for name, kind in columns),
        *("element face 1", "property list uchar int vertex_indices", "end_header", ""),
    ]
    face = b"\3" + np.arange(3, dtype="<i4").tobytes()
    return "\n".join(header).encode() + np.rec.fromarrays(values, columns).tobytes() + face


def scannet(root):
    splits = {"train": ["scene0000_00", "scene0001_00"], "val": ["scene0011_00"], "test": ["scene0707_00"]}
    for split, names in splits.items():
        save(root / f"scannetv2_{split}.txt", "\n".join([*names, "scene0999_00", ""]))
        for name in names:
            rows = np.concatenate(list(room(int(name[5:9])).values()))
            stem = f"{'scans_test' if split == 'test' else 'scans'}/{name}/{name}"
            save(root / f"{stem}_vh_clean_2.ply", ply(rows))
            if split != "test":
                labels = np.repeat([2, 1, 39, 39], 400)
                labels[:3] = [0, 13, 149]  # not annotated, not scored, and not in NYU40
                save(root / f"{stem}_vh_clean_2.labels.ply", ply(rows, labels))
                segments = {"segIndices": (np.arange(1600) // 200 * 7).tolist()}
                groups = [{"objectId": i, "segments": [14 * i, 14 * i + 7]} for i in range(4)]
                save(root / f"{stem}_vh_clean_2.0.010000.segs.json", json.dumps(segments))
                save(root / f"{stem}.aggregation.json", json.dumps({"segGroups": groups}))


def semantickitti(root):
    labels = np.repeat([60, 50, 10 + (1 << 16), 252 + (2 << 16)], 400).astype("<u4")
    labels[:4] = [0, 1, 52, 99]
    for seed, name in enumerate(
        ["00/000000", "00/000001", "09/000000", "08/000000", "11/000000", "21/000005"]
    ):
        sequence, sweep = name.split("/")
        rows = (np.concatenate(list(room(seed).values()))[:, :4] + 15) * [4, 4, 4, 1 / 300]
        save(root / f"dataset/sequences/{sequence}/velodyne/{sweep}.bin", rows.astype("<f4").tobytes())
        if int(sequence) < 11:
            save(root / f"dataset/sequences/{sequence}/labels/{sweep}.label", labels.tobytes())


def shapenet(root, *, normals):
    """Tables (a top and two legs) and mugs (a handle and a body), in either of the two layouts."""
    top, rng = root / "shapenetcore_partanno_segmentation_benchmark_v0", np.random.default_rng(0)
    save(top / "synsetoffset2category.txt", "Mug\t03797390\nTable\t04379243\n")
    kinds = {
        "04379243": (
            47,
            [(0, [0, 1, 0], [1, 1, 1]), (1, [0, 0, 0], [0.1, 1, 0.1]), (1, [0.9, 0, 0.9], [1, 1, 1])],
        ),
        "03797390": (36, [(0, [1, 0.3, 0.5], [1.4, 0.7, 0.5]), (1, [0, 0, 0], [1, 1, 1])]),
    }
    for split in ("train", "val", "test"):
        names = [f"shape_data/{synset}/{split}" for synset in kinds]
        save(top / f"train_test_split/shuffled_{split}_file_list.json", json.dumps(names))
        for synset, (first, boxes) in kinds.items():
            xyz = np.concatenate([rng.uniform(low, high, (150, 3)) for _, low, high in boxes])
            parts = np.repeat([box[0] for box in boxes], 150)
            path = top / synset / (f"{split}.txt" if normals else f"points/{split}.pts")
            save(path, np.column_stack([xyz, xyz, first + parts]) if normals else xyz)
            if not normals:
                save(top / synset / f"points_label/{split}.seg", parts + 1, fmt="%d")
            damage(path, 2, lambda line: line[:11])
