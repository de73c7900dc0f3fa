"""A small pipeline, and a run of it that a test drives."""

PASS = ("--verdict", "pass", "--evidence", "Tried it.")
TEMPLATE = """---
type: pipeline
title: Letter
version: 1
steps:
  - {id: draft, stage: write}
  - {id: facts, stage: check, kind: verification, checks: [test -s letter.txt]}
  - {id: picture, after: draft}
  - {id: sign-off, stage: send, kind: approval, after: check}
---
## Draft

Write letter.txt.
"""
PATH = "vault/playbooks/letter.pipeline.md"


class Driven:
    def __init__(self, studio, uid):
        self.studio, self.uid = studio, uid

    def __call__(self, command, *arguments, by="builder", **options):
        return self.studio.run("run_pipeline", command, self.uid, *arguments, by=by, **options)

    def refused(self, command, *arguments, by="builder", code=1):
        return self.studio.refused("run_pipeline", command, self.uid, *arguments, by=by, code=code)

    def step(self, name):
        return next(step for step in self("status")["steps"] if step["id"] == name)

    def verified(self, name, *flags, by="checker"):
        self.studio.run("verify", self.step(name)["entry"], *PASS, *flags, by=by)
        self("complete", name)

    def approved(self, name):
        self.studio.run("approve", self.step(name)["entry"])
        self("complete", name)


def start(studio, name):
    return Driven(studio, studio.run("run_pipeline", "start", name, by="builder")["run"])
