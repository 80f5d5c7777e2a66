import click
from click.testing import CliRunner

from unseen.cli.options import column_options, reading_options


def parsed(*arguments):
    found = []

    @click.command()
    @reading_options
    @column_options
    def command(reading, coding):
        found.extend([reading, coding])

    return CliRunner().invoke(command, arguments).exit_code or found


def test_only_the_options_given_are_passed_on():
    assert parsed() == [{}, {}]
    assert parsed("--no-header", "--missing-marker", "-", "--input-format", "csv", "--no-identifier") == [
        {"header": False, "missing_markers": ("-",), "format": "csv"},
        {"identifier": None},
    ]


def test_lists_and_settings():
    _, coding = parsed("--ignore", 'a, "b,c"', "--ignore", "d", "--kind", "x=y=date", "--cuts", "age=50,60")
    assert coding == {"ignore": ["a", "b,c", "d"], "kinds": {"x=y": "date"}, "cuts": {"age": ["50", "60"]}}


def test_bad_options_are_usage_errors():
    assert parsed("--kind", "age") == parsed("--identifier", "a", "--no-identifier") == 2
