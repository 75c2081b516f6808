"""PointNeXt's layers as the paper states them, in plain torch: gather, concatenate, then apply the MLP.

They run on the weights of fewpoint's own modules, so the tests can compare values and a benchmark speed.
"""

import torch


def farthest(xyz, count):
    chosen, distance = (
        torch.zeros(count, dtype=torch.long),
        torch.full((len(xyz),), torch.inf, dtype=xyz.dtype),
    )
    axes = xyz.T.contiguous()
    for number in range(1, count):
        distance = torch.minimum(distance, (axes - axes[:, chosen[number - 1], None]).square().sum(0))
        chosen[number] = distance.argmax()
    return chosen


def ball(centres, xyz, radius, count):
    rows = []
    for part in centres.split(256):
        numbers = torch.where(torch.cdist(part, xyz) < radius, torch.arange(len(xyz)), len(xyz))
        numbers = (
            torch.nn.functional.pad(numbers, (0, count), value=len(xyz)) if len(xyz) < count else numbers
        )
        first = numbers.topk(count, largest=False).values
        rows.append(torch.where(first < len(xyz), first, first[:, :1]))
    return torch.cat(rows)


def edge_mlp(layer, edges):
    """(M, K, C) inputs of edges to (M, width)."""
    pool = layer.edge_max
    values = pool.activation(pool.norm(layer.first(edges.flatten(0, 1))))
    values = pool.activation(pool.rest(values)) if pool.rest else values
    return values.unflatten(0, edges.shape[:2]).max(1).values


def set_abstraction(layer, features, xyz, centres, found):
    return edge_mlp(layer, torch.cat([(xyz[found] - centres[:, None]) / layer.radius, features[found]], -1))


def propagate(layer, fine, coarse, xyz, centres):
    found = torch.cat(
        [torch.cdist(p, centres).topk(min(3, len(centres)), largest=False)[1] for p in xyz.split(1024)]
    )
    weights = 1 / ((xyz[:, None] - centres[found]).norm(dim=-1) + 1e-8)
    spread = (coarse[found] * (weights / weights.sum(1, keepdim=True))[..., None]).sum(1)
    return layer.mlp(torch.cat([fine, spread], 1))


def pointnext(network, features, xyz):
    features, skips = network.stem(features), []
    for level, stage in enumerate(network.stages):
        radius, centres = network.radius * 2**level, xyz[farthest(xyz, -(-len(xyz) // 4))]
        skips.append((features, xyz))
        features = set_abstraction(
            stage.down, features, xyz, centres, ball(centres, xyz, radius, network.neighbours)
        )
        xyz, found = centres, ball(centres, centres, 2 * radius, network.neighbours)
        for block in stage.blocks:
            features = torch.relu(
                features + block.mlp(set_abstraction(block.gather, features, xyz, xyz, found))
            )
    for stage, (fine, fine_xyz) in zip(reversed(network.stages), reversed(skips), strict=True):
        features, xyz = propagate(stage.up, fine, features, fine_xyz, xyz), fine_xyz
    return features
