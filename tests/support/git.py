import subprocess


def git(repo, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", repo, *identity, *arguments], text=True)
