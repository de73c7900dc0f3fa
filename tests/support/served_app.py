"""The app's real server, on loopback, and a client for it."""

import http.client
import json
import subprocess
from typing import NamedTuple

PATIENCE = 60  # seconds, on a busy machine


class Reply(NamedTuple):
    status: int
    body: object
    headers: dict


def code_of(url):
    return url.partition("#code=")[2]


class App:
    def __init__(self, studio, *arguments, by="ada", port=0):
        self.studio = studio
        command = studio.command("dashboard", "--serve", "--json", "--port", port, by=by)
        self.process = subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.welcome = json.loads(self.process.stdout.readline())
        assert "url" in self.welcome, self.welcome
        self.url, self.port, self.token = self.welcome["url"], self.welcome["port"], None
        self.origin = f"http://127.0.0.1:{self.port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def ask(self, method, path, body=None, token=None, **headers):
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = self.connect()
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method, path, sent, headers)
        response = connection.getresponse()
        content = response.read()
        connection.close()
        is_json = response.getheader("content-type") == "application/json"
        return Reply(response.status, json.loads(content) if is_json else content, response.headers)

    def trade(self, url):
        return self.ask("POST", "/api/session", {"code": code_of(url)}).body["token"]

    def let_in(self, name):
        """A token for another person."""
        return self.trade(self.studio.run("dashboard", "--link", name)["url"])

    def call(self, name, /, token=None, **arguments):
        if not (token or self.token):
            self.token = self.trade(self.url)
        return self.ask("POST", f"/api/tools/{name}", arguments, token or self.token)

    def run(self, name, /, token=None, **arguments):
        reply = self.call(name, token, **arguments)
        assert reply.status == 200, reply.body
        return reply.body

    def piece(self, name, token=None):
        return self.run("dashboard", token, piece=name)["piece"]

    def stop(self):
        """All that it printed after its first line."""
        if self.process.returncode is not None:
            return ""
        self.process.terminate()
        return "".join(self.process.communicate(timeout=PATIENCE))

    def kill(self):
        self.process.kill()
        self.process.wait()
