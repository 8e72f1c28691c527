from pose_hybrid_ros.cli.main import main
from pose_hybrid_ros.core import compilation


def test_compile_names_the_directory_that_holds_the_kernels(caplog):
    assert main(["compile", "--method", "votes"]) == 0
    cache_directory = compilation.find_cache_directory("votes")
    assert str(cache_directory) in caplog.text
    assert any(cache_directory.rglob("*.nbc"))


def test_compile_fails_if_nothing_can_be_cached(monkeypatch, capsys):
    monkeypatch.setattr(compilation.KernelSignature, "get_cache_path", lambda signature: None)
    assert main(["compile", "--method", "votes"]) == 1
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
