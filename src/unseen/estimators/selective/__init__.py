"""The parts of `SelectiveClassifier`: a panel gives evidence, a stack turns it into confidence, a policy answers."""
