from collab.git.blobs import read_blobs
from collab.git.command import Git

from support import git


def test_each_name_gets_its_bytes_or_none(repo):
    (repo / "empty").write_bytes(b"")
    (repo / "like a header").write_bytes(b"abc blob 3\nx missing\n\0")
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Files")
    names = ["HEAD:no such file", "HEAD:like a header", "HEAD:", "HEAD:empty"]
    found = [blob and blob.data for blob in read_blobs(Git(repo), names)]
    assert found == [None, b"abc blob 3\nx missing\n\0", None, b""]
