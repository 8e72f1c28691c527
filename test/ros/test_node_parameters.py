from dataclasses import fields

import pytest
import yaml
from node_fixture import get_still, start_node

from pose_hybrid_ros import InputError
from pose_hybrid_ros.ros.parameter_files import find_unused_files, normalize_arguments
from pose_hybrid_ros.ros.parameters import Parameters, format_parameter_file
from pose_hybrid_ros.ros.testing.harness import find_config_directory


def test_the_shipped_file_holds_every_default():
    text = (find_config_directory() / "pose_hybrid.yaml").read_text()
    assert text.strip() == format_parameter_file(), (
        "run: python -m pose_hybrid_ros.ros.parameters > config/pose_hybrid.yaml"
    )
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    assert list(values) == [setting.name for setting in fields(Parameters)]
    assert Parameters(**values) == Parameters()


def test_every_parameter_is_described_and_numbers_have_a_range():
    with start_node() as fixture:
        for setting in fields(Parameters):
            descriptor = fixture.node.describe_parameter(setting.name)
            assert descriptor.description
            assert bool(descriptor.integer_range or descriptor.floating_point_range) == (
                type(setting.default) in (int, float)
            )


def test_parameters_change_live_and_a_bad_value_is_refused_with_its_reason():
    depth = get_still()[0]
    with start_node() as fixture:
        camera = fixture.create_camera()
        bad_values = [("method", "magic", "one of"), ("max_people", 0, "range"), ("track", 3, "true or false")]
        bad_values += [
            ("min_range", 9, "below max_range"),
            ("up", [1.0], "three"),
            ("model", "absent.npz", "absent.npz"),
        ]
        for name, value, reason in [*bad_values, ("up", None, "unset")]:
            result = fixture.set_parameter(name, value)
            assert not result.successful and reason in result.reason
        assert fixture.get_people(camera, depth)
        assert fixture.set_parameter("exclude", [-20, -20, -20, 20, 20, 20]).successful
        assert not fixture.get_people(camera, depth)
        assert fixture.set_parameter("exclude", []).successful
        assert fixture.set_parameter("method", "votes").successful
        assert fixture.get_people(camera, depth)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_users_write_it_is_accepted(tmp_path, encoding):
    path = tmp_path / "robot.yaml"
    path.write_bytes(
        "/**:\r\n  ros__parameters:  # café\r\n    up: [0, -1.0, 0]\r\n    ids: [1, 2]\r\n".encode(encoding)
    )
    arguments, _ = normalize_arguments(["--params-file", str(path), "-p", "up:=[0, -0.5, 1]"], str(tmp_path))
    with open(arguments[1]) as file:
        assert "up: [0.0, -1.0, 0.0]\n    ids: [1, 2]" in file.read()
    assert arguments[3].strip() == "up:=[0.0, -0.5, 1.0]"


@pytest.mark.parametrize(
    "text, reason", [("", "ros__parameters"), ("max_people: 2", "ros__parameters"), ("a: [", "YAML")]
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, text, reason):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(InputError, match=f"robot.yaml.*{reason}"):
        normalize_arguments(["--params-file", str(tmp_path / "robot.yaml")], str(tmp_path))


def test_a_file_for_another_node_is_noticed():
    names = ["/**", "/**/pose_hybrid", "/*/pose_hybrid", "/front/pose_hybrid", "/pose_hybrid", "/*", "/front/pose_node"]
    assert find_unused_files({name: [name] for name in names}, "/front/pose_hybrid") == names[4:]


def test_method_and_other_parameters_in_one_request_are_all_set():
    with start_node(track=True) as fixture:
        results = fixture.set_parameters(method="votes", max_people=1, min_score=0.3, max_range=6.0, rectified=True)
        assert [result.successful for result in results] == [True] * 5
        camera = fixture.create_camera()
        assert len(fixture.track_people(camera, get_still()[0], 1)) == 1
        settings = fixture.node._estimator.settings
        assert (settings.method, settings.max_people, settings.min_score, settings.max_range) == ("votes", 1, 0.3, 6.0)


def test_every_parameter_of_version_0_1_is_still_accepted():
    released = yaml.safe_load("""{
        method: hybrid, model: "", track: true, max_people: 8, min_score: 0.5, min_range: 0.3, max_range: 7.0, up: [],
        exclude: [], vote_step: 2, edge_limit: 0.12, use_extrema: true, inference: true, poselet_threshold: 0.1,
        input: auto, depth_scale: 0.0, min_confidence: 0.2, world_frame: "", output_frame: "", publish_tf: false,
        view_frame: ""}""")
    parameters = Parameters(**released)
    assert {name: getattr(parameters, name) for name in released} == released | {"up": (), "exclude": ()}
