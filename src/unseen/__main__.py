from unseen.cli import main

main(prog_name="unseen")
