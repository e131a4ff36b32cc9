"""Against an S3 server that the tests start on loopback, with made-up keys."""

import os
import uuid
from pathlib import Path

import pytest
from pyarrow import fs

import crowdfuse as cf
from crowdfuse._base import buckets
from tests.helpers import rows_of
from tests.large.same import assert_same, saved

pytestmark = pytest.mark.once

SETTINGS = {
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "NO_PROXY": "127.0.0.1",
}


@pytest.fixture(scope="module")
def settings():
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    found = SETTINGS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in found.items():
            patch.setenv(name, value)
        yield found
    server.stop()


class Bucket:
    def __init__(self):
        self.name = f"test-{uuid.uuid4().hex}"
        self.url = f"s3://{self.name}"
        self.system = fs.FileSystem.from_uri(f"{self.url}?allow_bucket_creation=true")[0]
        self.system.create_dir(self.name)

    def put(self, local, key):
        fs.copy_files(str(Path(local).absolute()), f"{self.name}/{key}", None, self.system)

    def contents(self, folder=""):
        found = self.system.get_file_info(fs.FileSelector(f"{self.name}/{folder}", True, True))
        return {
            own.path.removeprefix(f"{self.name}/"): self.system.open_input_stream(own.path).read()
            for own in found
            if own.is_file
        }


@pytest.fixture
def bucket(settings):
    return Bucket()


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_a_folder_of_parquet(bucket, tmp_path, memory):
    folder = saved(tmp_path / "in", cf.simulate.crowd(100, 9, 3, 4).answers.to_arrow())
    for file in folder.iterdir():
        bucket.put(file, f"dump/{file.name}")
    assert_same(cf.aggregate(f"{bucket.url}/dump/", memory=memory), cf.aggregate(folder))


def test_the_command_reads_and_writes_every_file_there(bucket, cli):
    cli("simulate -o a.csv --truth t.csv --n-tasks 50")
    Path("g.csv").write_text("\n".join(Path("t.csv").read_text().splitlines()[:10]))
    for name in ("a.csv", "g.csv"):
        bucket.put(name, name)
    cli("aggregate a.csv --gold g.csv -o l.csv --workers w.parquet --save-model m")
    url = bucket.url
    line = f"aggregate {url}/a.csv --gold {url}/g.csv -o {url}/out/l.csv --report {url}/out/r.html"
    assert f"wrote {url}/out/l.csv" in cli(line).err
    found = bucket.contents("out")
    assert (found["out/l.csv"], len(found)) == (Path("l.csv").read_bytes(), 2)
    bucket.put("m", "m")
    assert "already saved" in cli(f"aggregate {url}/a.csv --model {url}/m -o again.csv").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("URL/none.csv", "URL/none.csv: No such file"),
        ("URL/in/a.csv -o URL/in/a.csv", "URL/in/a.csv: is also an input"),
        ("URL/in -o URL/in/a.csv", "is in an input folder"),
        ("a.csv -o URL/in/a.csv", "holds workers' answers"),
        ("a.csv -o URL/in", "is a folder"),
        ("a.csv -o URL/in/*.csv", "old parts would mix"),
        ("a.csv -o URL/l-*.csv --workers URL/in/a.csv", "holds workers' answers"),
        ("a.csv -o URL-absent/l.csv", "the bucket does not exist"),
        ("a.csv -o URL/l.csv --save-model URL/m", "saved to a local file"),
        ("s3://key:very/secret@bucket/a.csv", "in the environment"),
    ],
)
def test_a_refusal_leaves_the_bucket_as_it_was(bucket, cli, line, message):
    cli("simulate -o a.csv --n-tasks 20")
    bucket.put("a.csv", "in/a.csv")
    error = cli(f"aggregate {line.replace('URL', bucket.url)}", 2).err
    assert message.replace("URL", bucket.url) in error
    assert "secret" not in error
    assert bucket.contents() == {"in/a.csv": Path("a.csv").read_bytes()}


def test_a_cluster_reads_and_writes_there(bucket, settings, client, cli):
    client.run(lambda: os.environ.update(settings))
    cli("simulate -o a.csv --n-tasks 200")
    cli("aggregate a.csv -o expected.csv")
    bucket.put("a.csv", "a.csv")
    url, address = bucket.url, client.scheduler.address
    cli(f"aggregate {url}/a.csv -o {url}/out/l-*.csv --scheduler {address}")
    rows = []
    for _, data in sorted(parts := bucket.contents("out").items()):
        Path("part.csv").write_bytes(data)
        rows += rows_of("part.csv")
    assert (len(parts), rows) == (2, rows_of("expected.csv"))


def test_google_addresses_name_the_same_things():
    assert buckets.in_bucket(Path("gs://b/in/a.csv")) == buckets.BucketPath("gs", "b", "in/a.csv")
    assert buckets.in_bucket("gs/b/a.csv") is None
