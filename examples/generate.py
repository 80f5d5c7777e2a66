"""Writes train.csv and new.csv beside this file: made-up clinic records for the manual's examples."""

import csv
import math
import random
from pathlib import Path


def record(draw: random.Random, number: int) -> dict[str, object]:
    age, sex = draw.randint(22, 84), draw.choice(["female", "male"])
    pregnant = sex == "female" and age < 44 and draw.random() < 0.5
    smoker = draw.random() < (0.08 if pregnant else 0.3)
    blood_pressure = round(draw.gauss(104 + 0.45 * age, 11))
    cholesterol = round(draw.gauss(180 + 0.8 * age, 30))
    risk = 3.5 * (age > 60 and cholesterol > 225) + 3 * (smoker and blood_pressure > 130) - 2.5
    ill = draw.random() < 1 / (1 + math.exp(-2 * risk))
    return {
        "patient_id": f"P{number:04}",
        "age": age,
        "sex": sex,
        "pregnant": "yes" if pregnant else "no",
        "smoker": "yes" if smoker else "no",
        "chest_pain": draw.choices(["none", "atypical", "typical"], [1, 2, 7] if ill else [14, 5, 1])[0],
        "blood_pressure": blood_pressure,
        "cholesterol": "" if draw.random() < 0.03 else cholesterol,
        "diagnosis": "ill" if ill else "healthy",
    }


def write(name: str, records: list[dict[str, object]]) -> None:
    with Path(__file__).with_name(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, records[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)


if __name__ == "__main__":
    draw = random.Random(0)
    records = [record(draw, number) for number in range(1, 861)]
    train, new = records[:800], records[800:]
    # Two planted faults: an impossible pair, and a zero typed for a missing measurement.
    new[6] |= {"age": 31, "sex": "male", "pregnant": "yes"}
    new[22] |= {"cholesterol": 0}
    write("train.csv", train)
    write("new.csv", new)
