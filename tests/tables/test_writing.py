import pytest

from unseen.errors import InputError
from unseen.files.write import replacing, spreadsheet_safe


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)

    def interrupted():
        with replacing(path) as file:
            file.write("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with replacing(path) as file:
        file.write("né")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == ["né".encode()]
    assert path.stat().st_mode & 0o777 == 0o600


def test_an_input_is_never_overwritten(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("data")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.csv", "soft", "hard"):
        with pytest.raises(InputError, match="also an input"), replacing(tmp_path / name, inputs=[None, source]):
            pass
    assert source.read_text() == "data"


def test_a_path_that_cannot_be_written(tmp_path):
    for path, message in [(tmp_path, "is a folder"), (tmp_path / "no" / "out.csv", "there is no folder")]:
        with pytest.raises(InputError, match=message), replacing(path):
            pass


def test_formulas_are_disarmed_and_numbers_are_not():
    for text in ("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx"):
        assert spreadsheet_safe(text) == f"'{text}"
    for text in ("a = b", "-2.5", ""):
        assert spreadsheet_safe(text) == text
