"""Scene CCN's map against closed forms, and its shipped weights against the benchmark."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from support import means
from torch.nn.functional import interpolate

import permanence
from permanence.geometry.camera import project
from permanence.geometry.poses import invert, look_at, transform
from permanence.models.interface import Context, DataInfo
from permanence.models.scene_ccn import belief
from permanence.models.scene_ccn.detector import Detection
from permanence.models.scene_ccn.mapping import build_map
from permanence.models.scene_ccn.model import SceneCCN
from permanence.models.scene_ccn.networks import CONSTRAINTS, Multipliers
from permanence.models.scene_ccn.observation import Observed, seen_empty
from permanence.models.scene_ccn.panels import Floor, panels_in
from permanence.models.scene_ccn.scale import scale_of
from permanence.models.scene_ccn.sifting import MOVING_LOG_ODDS, PARALLAX_LOG_ODDS, sift
from permanence.models.scene_ccn.sliding import follow_pixels
from permanence.models.scene_ccn.virtual_camera import crop, pixel_grid

TIMES, UP, RADII = torch.arange(-11.0, 1), torch.tensor([[0.0, 0, 1]]), torch.tensor([0.08])


def still_view(areas):
    """A still camera's frames of bare background, in each of which so many pixels of one object were found."""
    length, lens = len(areas), torch.tensor([[80.0, 0, 31.5], [0, 80, 31.5], [0, 0, 1]])
    cameras, blank = torch.eye(4).expand(1, length, 4, 4), torch.zeros(1, length, 64, 64)
    detection = Detection.blank(blank, 1, 1, length)._replace(area=torch.tensor([[areas]]).float())
    masks = torch.stack([1 - blank, blank], dim=2)
    return Observed(torch.zeros(1, length, 3, 64, 64), lens, cameras, cameras[:, :0], masks, blank, detection)


def sightings_of(velocity, noise=0.003):
    generator = torch.Generator().manual_seed(0)
    positions = TIMES[:, None] * torch.tensor(velocity) + noise * torch.randn(12, 3, generator=generator)
    return belief.Sightings(positions[None, None], (torch.eye(3) / noise**2).expand(1, 1, 12, 3, 3))


def test_two_rays_meet_at_the_object_whatever_their_distances_say():
    eyes, spot = torch.tensor([[1.0, 0, 0], [0.3, 1, 0]]), torch.tensor([0.1, 0.2, 0.05])
    wrong = eyes + torch.tensor([[0.9], [1.15]]) * (spot - eyes)
    precision = belief.ray_precision(spot - eyes, torch.tensor(1e-3), torch.tensor(1.0))
    track = belief.standing_track(belief.Sightings(wrong[None, None], precision[None, None]), TIMES[-2:])
    torch.testing.assert_close(track.position[0, 0], spot, atol=1e-4, rtol=0)


def test_a_moving_track_is_the_least_squares_fit():
    sightings = sightings_of([0.01, -0.004, 0])
    slope, end = np.polyfit(TIMES.double(), sightings.position[0, 0], 1)
    track = belief.fit_track(sightings, TIMES, torch.eye(3) * 1e-6, reweightings=0)
    np.testing.assert_allclose([track.velocity[0, 0], track.position[0, 0]], [slope, end], atol=1e-6)


@pytest.mark.parametrize("slowing", [0.0, 0.02])
def test_travel_is_the_integral_of_a_speed_that_decays(slowing):
    times = np.linspace(0, 16, 1001)
    travel = np.exp(-slowing * (times[1:] + times[:-1]) / 2) @ np.diff(times)
    assert float(belief.slowed(torch.tensor(16.0), torch.tensor(slowing))) == pytest.approx(travel, rel=1e-5)


@pytest.mark.long
def test_the_slowing_of_a_slide_is_read_from_the_frames(tmp_path):
    def slowing(friction):
        path = tmp_path / f"{friction}.h5"
        permanence.generate(
            "slide", path, split="val", episodes=6, twins=False, overrides=[f"motion.friction={friction}"]
        )
        with permanence.load(path) as data:
            episodes = [data[index] for index in range(6)]
            model = SceneCCN.from_weights(None, DataInfo("slide", "builtin", tuple(data.object_names), 64), "cpu")
            rgb, actions = (np.stack([episode[key] for episode in episodes]) for key in ("rgb", "action"))
            track = model.believe(Context(rgb[:, :16], actions, data.intrinsics, 0, range(6)))[1].track
        return track.slowing[range(6), [episode["object_id"][episode["target"]] for episode in episodes]].mean()

    # A friction of 0.02 takes about 0.014 of the speed a frame.
    assert 0 <= slowing(0) < 0.002 and 0.003 < slowing(0.02) < 0.014


@pytest.fixture(scope="module")
def sliding(tmp_path_factory):
    """An episode in which a near box slides across a still camera's view, with its context and the shipped model."""
    path = permanence.generate(
        "screen", tmp_path_factory.mktemp("screen") / "s.h5", split="val", episodes=1, twins=False
    )
    with permanence.load(path) as data:
        episode = data[0]
        model = SceneCCN.from_weights(None, DataInfo("screen", "builtin", tuple(data.object_names), 64), "cpu")
        return episode, Context(episode["rgb"][None, :16], episode["action"][None], data.intrinsics, 16, [0]), model


@pytest.mark.long
@torch.no_grad()
def test_a_slide_is_fitted_from_a_wrong_start(sliding):
    episode, context, model = sliding
    steps = (invert(episode["camera_pose"][15]) @ episode["object_pose"][14:17])[..., :3, 3]
    velocities = torch.tensor(steps[2] - steps[0]).float() / 2
    slot = int(velocities.norm(dim=1).argmax())
    item, (observed, world) = episode["object_id"][slot], model.believe(context)
    wrong = world.track._replace(velocity=0.75 * world.track.velocity)
    wrong = wrong._replace(position=wrong.position - 8 * (world.track.velocity - wrong.velocity))
    chosen = (torch.arange(5) == item)[None, :, None] & (observed.detection.area > 20)
    track = follow_pixels(model.networks, observed, world._replace(track=wrong), chosen).track
    assert (track.velocity[0, item] - velocities[slot]).norm() < 0.06 * velocities[slot].norm()


@pytest.mark.long
def test_what_stands_before_a_still_camera_keeps_its_own_pixels(sliding):
    episode, context, model = sliding
    still = replace(context, frames=episode["rgb"][None, [0] * 16])
    errors = np.abs(255 * model.predict(still)[0, -1].numpy() - episode["rgb"][0])[episode["segmentation"][0] > 0]
    assert len(errors) > 200 and np.median(errors) < 1


@pytest.mark.long
def test_it_still_draws_what_an_unknown_thing_covers(tmp_path):
    options = {"assets": "builtin", "split": "val", "size": 128, "episodes": 1, "twins": False}
    with permanence.load(permanence.generate("piaget/hidden", tmp_path / "hidden.h5", **options)) as data:
        episode, length = data[0], data.context
        model = SceneCCN.from_weights(None, DataInfo("orbit", "builtin", tuple(data.object_names[:5]), 64), "cpu")
        context = Context(episode["rgb"][None, :length], episode["action"][None], data.intrinsics, data.horizon, [0])
    place = episode["segmentation"][-1] == episode["target"] + 1
    drawn, covered, shown = 255 * model.predict(context)[0, -1].numpy(), *episode["rgb"][[length - 1, -1]]
    assert np.abs(drawn - shown)[place].mean() < np.abs(drawn - covered)[place].mean()


@pytest.mark.long
@torch.no_grad()
@pytest.mark.parametrize(("frames", "believed"), [(1, False), (4, True)])
def test_a_corner_of_an_object_in_one_frame_of_many_is_taken_for_chance(sliding, frames, believed):
    episode, context, model = sliding
    item, observed = episode["object_id"][episode["target"]], model.believe(context)[0]
    area = observed.detection.area.clone()
    area[0, item] = 30.0 * (torch.arange(16) < frames)
    world = build_map(model.networks, observed._replace(detection=observed.detection._replace(area=area)))
    assert bool(world.presence[0, item] > 0.5) == believed


def test_evidence_tells_moving_from_standing_despite_an_outlier():
    standing = sightings_of([0.0, 0, 0])
    standing.position[0, 0, -1, 0] += 0.2
    assert not belief.is_moving(standing, TIMES, UP, torch.tensor(PARALLAX_LOG_ODDS))
    assert belief.standing_track(standing, TIMES).position.norm() < 0.004
    assert belief.is_moving(sightings_of([0.005, 0, 0]), TIMES, UP, torch.tensor(PARALLAX_LOG_ODDS))


def test_a_still_camera_needs_less_evidence_of_motion():
    tracks = [sightings_of([speed, 0, 0]) for speed in np.linspace(0, 0.005, 21).tolist()]
    still, moving = (
        [bool(belief.is_moving(track, TIMES, UP, torch.tensor(log_odds))) for track in tracks]
        for log_odds in (MOVING_LOG_ODDS, PARALLAX_LOG_ODDS)
    )
    assert 0 < still.index(True) < moving.index(True)


@pytest.mark.parametrize(("step", "expected"), [(0.0, MOVING_LOG_ODDS), (0.01, PARALLAX_LOG_ODDS)])
def test_the_odds_of_a_slide_depend_on_whether_the_camera_moves(step, expected):
    cameras, steps = torch.eye(4).repeat(1, 6, 1, 1), torch.arange(-5.0, 1)
    cameras[0, :, 0, 3] = step * steps
    centres = torch.stack([0.03 * steps, torch.zeros(6), torch.ones(6)], dim=1)[None, None]
    _, log_odds = sift(still_view([99] * 6)._replace(map_from_camera=cameras), centres, torch.ones(1, 1, 6), RADII)
    assert float(log_odds) == pytest.approx(expected)


def test_presence_holds_while_hidden_and_falls_when_seen_empty():
    sighted = torch.cat([torch.ones(5), torch.zeros(200)])
    assert belief.presence(sighted, torch.zeros(205)) > 0.99
    assert belief.presence(sighted, torch.arange(205).lt(9) * (1 - sighted)) < 0.1


def test_one_sure_sighting_is_enough_and_a_doubtful_one_is_not():
    assert (
        belief.presence(torch.tensor([0.99]), torch.zeros(1))
        > 0.5
        > belief.presence(torch.tensor([0.7]), torch.zeros(1))
    )


def test_a_place_that_an_unknown_thing_covers_is_not_seen_empty():
    observed = still_view(areas=[0, 0])
    observed.things[0, 1, 24:40, 24:40] = 1
    assert seen_empty(observed, torch.tensor([0.0, 0, 1]).expand(1, 1, 2, 3), RADII).flatten().tolist() == [1, 0]


@pytest.mark.parametrize(
    ("across", "areas", "kept", "slides"),
    [
        ([0, 0.03, 0.06, 0.09, 0.12, 0.15], [99] * 6, [1, 1, 1, 1, 1, 1], True),
        ([0, 0.06, 0.155, 0.18, 0.24, 0.3], [99] * 6, [1, 1, 1, 1, 1, 1], True),
        ([0, 0, 0, 0.2, 0.3, 0.3], [99] * 6, [0, 0, 0, 0, 1, 1], False),
        ([0, 0, 0, 0.3, 0.3, 0.01], [99, 99, 99, 9, 9, 9], [1, 1, 1, 0, 0, 1], False),
    ],
    ids=["sliding", "sliding, with one poor sighting", "put elsewhere", "faintly mistaken"],
)
def test_which_sightings_still_count(across, areas, kept, slides):
    centres = torch.tensor([[[[x, 0.0, 1.0] for x in across]]])
    found = sift(still_view(areas), centres, torch.ones(1, 1, 6), RADII)
    assert found[0].flatten().tolist() == kept and bool(found[1] > -torch.inf) == slides


@pytest.mark.parametrize(("pixels", "light", "slides"), [(1, 1, True), (-2, 1, True), (0, 1, False), (0, 0.9, False)])
def test_pixels_show_a_slide_that_the_votes_miss_and_a_shadow_is_none(pixels, light, slides):
    observed, pattern = still_view([64] * 3), torch.rand(1, 3, 3, 3, generator=torch.Generator().manual_seed(0))
    for frame in range(3):
        box = slice(28, 36), slice(28 + frame * pixels, 36 + frame * pixels)
        observed.images[0, frame][:, box[0], box[1]] = light**frame * interpolate(pattern, 8, mode="bilinear")[0]
        observed.masks[0, frame][:, box[0], box[1]] = torch.tensor([0.0, 1])[:, None, None]
    _, log_odds = sift(observed, torch.tensor([0.0, 0, 1]).expand(1, 1, 3, 3), torch.ones(1, 1, 3), RADII)
    assert float(log_odds.sigmoid()) == slides


@pytest.mark.parametrize("size", [0.7, 1.0, 1.4])
def test_an_objects_size_follows_from_where_the_cameras_look(size):
    first, last = (look_at(np.array([0, y, 0.55]), np.array([0, 0, 0.08])) for y in (-0.8, 0.8))
    centre = torch.tensor(transform(invert(first), np.array([[0.2, 0.05, 0.08]]))).float()
    observed = still_view([99])._replace(ahead=torch.tensor(invert(first) @ last).float()[None, None])
    track = belief.Track(centre[None] / size, *[None] * 4)
    world = belief.Map(None, track, None, torch.tensor(first[None, 2, :3]).float(), None, torch.ones(1))
    assert float(scale_of(observed, world, torch.ones(1, 1, 1), RADII)) == pytest.approx(size, rel=0.03)


@pytest.mark.parametrize(("far_side", "count"), [([0, 0, 0.3], 1), ([0.25, 0, 0], 0)], ids=["upright", "lying"])
def test_one_frame_places_a_panel_that_stands_and_none_that_lies(far_side, count):
    camera, foot = look_at(np.array([0, -0.9, 0.55]), np.zeros(3)), np.array([[-0.3, -0.15, 0], [-0.2, 0.3, 0]])
    lens = np.array([[115, 0, 63.5], [0, 115, 63.5], [0, 0, 1]])
    corners = project(lens, transform(invert(camera), np.concatenate([foot, foot[::-1] + far_side])))
    frame = cv2.fillPoly(
        np.full((128, 128, 3), 70, np.uint8), [np.int32(16 * corners)], (220, 200, 160), cv2.LINE_AA, 4
    )
    floor = Floor(torch.tensor(camera[2, :3]).float(), torch.tensor(-0.55))
    image, free = torch.tensor(frame).permute(2, 0, 1) / 255, torch.ones(128, 128, dtype=torch.bool)
    panels = panels_in(image, free, torch.tensor(lens).float(), floor, within=1.3)
    assert len(panels) == count
    for corner, (along, up), _ in panels:
        ends = transform(camera, torch.stack([corner, corner + along]).numpy())
        np.testing.assert_allclose(ends[ends[:, 1].argsort()], foot, atol=0.04)
        assert float(up.norm()) == pytest.approx(0.3, abs=0.03)


@pytest.mark.long
@pytest.mark.parametrize(
    ("suite", "method", "assets"),
    [
        ("revisit/screened", "predict", "builtin"),
        ("revisit/circled", "predict", "builtin"),
        ("revisit/circled", "predict", "ycb"),
        ("piaget/moved", "locate", "builtin"),
        ("piaget/turned", "locate", "builtin"),
    ],
)
def test_it_takes_both_tests(request, suite, method, assets):
    if assets == "ycb":
        request.getfixturevalue("ycb")
    options = {"assets": assets, "split": "val", "size": 128, "episodes": 2, "workers": 1}
    assert means(permanence.evaluate("scene_ccn", suite=suite, method=method, **options)["scene_ccn"])["accuracy"] > 0.8


def test_the_virtual_camera_looks_at_the_centre():
    intrinsics = torch.tensor([[80.0, 0, 31.5], [0, 80, 31.5], [0, 0, 1]])
    coordinates = pixel_grid(64, intrinsics).permute(2, 0, 1)[None]
    seen = crop(coordinates, intrinsics, torch.tensor([[0.1, -0.05, 0.5]]), torch.tensor(0.05))
    np.testing.assert_allclose(seen[0, :, 15:17, 15:17].mean(dim=(1, 2)), [47.5, 23.5], atol=0.01)


def test_a_multiplier_grows_only_while_its_constraint_is_broken():
    multipliers = Multipliers()
    errors = {name: torch.tensor(limit * (2 if name == "mask" else 0.5)) for name, (limit, _) in CONSTRAINTS.items()}
    for _ in range(50):
        multipliers(errors)
    assert (multipliers.log_scale > 0).tolist() == [name == "mask" for name in CONSTRAINTS]


@pytest.mark.long
@pytest.mark.parametrize("assets", ["builtin", "ycb"])
def test_the_shipped_weights_remember(request, assets):
    if assets == "ycb":
        request.getfixturevalue("ycb")
    results = permanence.evaluate(["scene_ccn", "scene_ccn_paper"], assets=assets, split="val", episodes=12)
    ours, published = means(results["scene_ccn"]), means(results["scene_ccn_paper"])
    assert ours["permanence"] > 0.75 and ours["adapted_mse"] < 0.08 and ours["locate_error"] < 0.02
    assert ours["detection_rate"] == ours["surprise"] == 1 and ours["choice"] >= 0.95
    assert 0.1 < published["permanence"] < ours["permanence"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("suite", "overrides", "bar"),
    [
        ("look_away", [], 0.8),
        ("clutter", [], 0.7),
        ("delay", ["hidden_frames=40"], 0.8),
        ("screen", [], 0.7),
        ("slide", [], 0.65),
        ("removed", [], 0.8),
    ],
)
def test_it_climbs_the_ladder(ycb, suite, overrides, bar):
    results = permanence.evaluate("scene_ccn", suite=suite, overrides=overrides, assets="ycb", split="val", episodes=8)
    ours, floor = means(results["scene_ccn"]), max(results["scene_ccn"]["tricks"]["permanence"].values())
    assert ours["permanence"] > max(bar, floor + 0.1)
    assert suite != "removed" or ours["ghost_rate"] == 0


@pytest.mark.long
def test_it_remembers_in_a_room():
    results = permanence.evaluate("scene_ccn", suite="orbit", look="room", split="val", episodes=6)
    assert means(results["scene_ccn"])["choice"] > 0.85 > means(results["histogram"])["choice"]


def test_it_carries_the_table_into_the_future():
    results = permanence.evaluate("scene_ccn", overrides=["scenery.table=true"], split="val", episodes=4)
    ours = means(results["scene_ccn"])
    assert ours["permanence"] > 0.6 and ours["psnr"] > means(results["copy_last"])["psnr"] + 5


@pytest.mark.long
def test_scores_do_not_depend_on_the_batch(orbit_file):
    one, four = (permanence.evaluate("scene_ccn", orbit_file, episodes=4, batch_size=size) for size in (1, 4))
    for key in ("whether", "adapted_mse"):
        scores = (results["scene_ccn"]["per_episode"][key] for results in (one, four))
        np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.long
def test_another_image_size_works_and_is_mentioned(capfd):
    results = permanence.evaluate("scene_ccn", size=128, split="val", episodes=4)
    assert means(results["scene_ccn"])["permanence"] > 0.6
    assert "trained on 64-pixel images" in capfd.readouterr().err


def test_the_ellipsoids_tighten_and_are_drawn(orbit_file, tmp_path):
    from permanence.report.belief_map import draw_belief_map

    with permanence.load(orbit_file) as data:
        episode = data[0]
        model = SceneCCN.from_weights(None, DataInfo("orbit", "builtin", tuple(data.object_names), 64), "cpu")
        contexts = [Context(episode["rgb"][None, :n], episode["action"][None], data.intrinsics, 0, [0]) for n in (2, 8)]
    item = episode["object_id"][episode["target"]]
    early, late = (model.believe(context)[1].track.covariance[0, item, :3, :3].trace() for context in contexts)
    assert late < early / 2
    draw_belief_map(orbit_file, 0, tmp_path / "map.png")
    assert len(Image.open(tmp_path / "map.png").getcolors(10**6)) > 500
