"""Made-up clinic records, for `unseen demo` and the manual's examples. They are the same on every run."""

import math
import random

Patient = dict[str, object]


def patients(count: int) -> list[Patient]:
    """Records in which only women under 44 are pregnant. A longer list starts with the shorter one."""
    draw = random.Random(0)
    return [_patient(draw, number) for number in range(1, count + 1)]


def badly_joined(records: list[Patient], column: str) -> list[Patient]:
    """The records with one column in reverse order, so that each column keeps its values but not its rows."""
    return [record | {column: other[column]} for record, other in zip(records, reversed(records), strict=True)]


def _patient(draw: random.Random, number: int) -> Patient:
    age = draw.randint(22, 84)
    sex = draw.choice(["female", "male"])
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
        "cholesterol": None if draw.random() < 0.03 else cholesterol,
        "diagnosis": "ill" if ill else "healthy",
    }
