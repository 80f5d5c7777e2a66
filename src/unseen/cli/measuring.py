"""Column names in a record."""

import csv
import io


class Names(tuple[str, ...]):
    """Column names in a record: a list in JSON, and in CSV a text such as --columns takes."""

    def __str__(self) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="").writerow(self)
        return line.getvalue()
