"""The terms that a report explains, and the cautions that it gives."""

from unseen.search.summary import UNUSUAL

NO_PROBABILITY = (
    "Similarity is not a probability. It says how much of a row the reference has seen, "
    "and not how likely a prediction is to be right."
)

SEEN = "A reference row has the same categories, and numbers in the same intervals. The row has no witness."

MEANINGS = {
    "Reference": "The table that rows are compared with, such as the patients that a model learned from.",
    "Witness": "The fewest conditions that a row meets and that no reference row meets all together.",
    "Similarity": "One less than the number of conditions in the witness. At 2, any two of the row's values occur "
    "together in the reference, but some three do not.",
    "Seen": SEEN,
    "Expected": "How many rows would have the combination if its columns were unrelated. "
    "The higher it is, the less chance explains that none does.",
    "p-value": "How often a reference row, compared with the others, is at least as unfamiliar. A row is called "
    f"unusual at {UNUSUAL} or less, which up to 1 in {1 / UNUSUAL:.0f} rows like the reference's reach by chance.",
    "Margin": "Similarity to the predicted class, minus that to the best other class.",
    "Confidence": "An estimate of the chance that a prediction is right. It joins the other scores.",
    "AUROC": "The chance that a right prediction scores above a wrong one. Guessing gives 0.5, and perfection 1.",
    "Promise": "An assumption that the truth is given by a few short rules. Data can refute it, but never confirm it.",
    "Certificate": "A label that follows from the promise and the reference by logic alone.",
    "Pervasiveness": "The most columns for which the table holds every combination of values, whichever are picked.",
    "Extent": "The highest similarity that a row can have without being in the table.",
    "Bit": "A yes-or-no test on one column.",
    "VC dimension": "The most bits on which the table shows every pattern. Such a set of bits is shattered.",
    "Teaching dimension": "The most columns that it takes to tell one row from all the others. The recursive one "
    "sets the easiest rows aside first.",
    "Not exact": "A search was cut short. The truth is proven to lie in the range shown.",
}
