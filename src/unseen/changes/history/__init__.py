"""Checking a batch against its history. Is it further from the past than past batches were from each other?

A batch streams into a `Tally`. Its metrics are taken from that, against the snapshots of the batches before it, and
each is judged by the values that the same metric had for them. `causes` turns those that fail into findings.
"""
