"""The owner's feedback on turns (marks), and the private test cases,
lessons and replays from it."""
