"""Generated tables of codes."""

import numpy as np
from hypothesis import strategies as st

EDGES = (31, 32, 33, 63, 64, 65, 127, 128, 129, 511, 512, 513)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@st.composite
def cases(draw, most_columns=9, heights=(0, 1, 2, 3, 5, 10, 20, 40, 200, *EDGES)):
    """New rows, a reference and its levels, with repeated rows and constant, copied and nested columns."""
    rng, height = draw(generators), draw(st.sampled_from(heights))
    width, levels = draw(st.integers(1, most_columns)), draw(st.sampled_from([2, 2, 2, 3, 5, 40]))
    shares = rng.dirichlet(np.full(levels, draw(st.sampled_from([0.3, 20]))), width)
    table = np.column_stack([rng.choice(levels, height + 4, p=share) for share in shares]).astype(np.int32)
    for column in range(1, width):
        earlier = table[:height, rng.integers(column)]
        own = table[:height, column]
        own[:] = draw(st.sampled_from([own, own, own, 0, earlier, levels - 1 - earlier, np.minimum(own, earlier)]))
    reference, rows = table[:height], table[height:]
    if height:
        rows[0] = reference[rng.integers(height)]
        reference[rng.integers(height, size=height // 8)] = reference[0]
    return rows, reference, np.full(width, levels)


@st.composite
def wide_cases(draw, width):
    """A narrow case, and the same spread over `width` columns by adding constant columns and copies."""
    rows, reference, levels = draw(cases())
    rng, narrow = draw(generators), len(levels)
    source = np.full(width, narrow)
    places = rng.permutation(width)
    source[places[narrow : narrow + 5]] = rng.integers(narrow, size=5)
    source[places[:narrow]] = np.arange(narrow)
    last = places[0]
    source[[last, -1]] = source[[-1, last]]  # The last column always matters.
    wide_rows, wide_reference = (np.pad(table, ((0, 0), (0, 1)))[:, source] for table in (rows, reference))
    return rows, reference, wide_rows, wide_reference, np.full(width, levels[0])
