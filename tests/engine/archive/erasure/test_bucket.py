"""Erasing large values that live in a bucket, on moto's S3 server."""

import json
import socket
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from uuid import uuid4

import fsspec
import pytest

import stretto
from tests.engine.archive.erasure.rig import SECRET, Rig
from tests.engine.archive.erasure.test_what_is_erased import STAGES
from tests.support.servers import free_port, require
from tests.support.waiting import wait_for

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def s3():
    """A client of the tests' own, so that no listing which s3fs has cached can hide an object."""
    require("moto", find_spec("moto") and find_spec("s3fs"))
    import boto3
    import s3fs

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            for name, value in variables.items():
                patch.setenv(name, value)
            wait_for(lambda: is_listening(port), "moto", 120)
            with closing(boto3.Session().client("s3")) as client:
                yield client
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def bucket(s3):
    s3.create_bucket(Bucket=(name := uuid4().hex))
    return name


@pytest.fixture
def rig(redis_url, tmp_path, bucket):
    with closing(Rig(redis_url, tmp_path, blob_url=f"s3://{bucket}/blobs")) as made:
        yield made


def objects_with(word, s3, bucket):
    keys = (one["Key"] for one in s3.list_objects_v2(Bucket=bucket)["Contents"])
    return [
        key
        for key in keys
        if word in key or word.encode() in s3.get_object(Bucket=bucket, Key=key)["Body"].read()
    ]


@pytest.mark.parametrize("stage", STAGES)
def test_no_byte_of_it_is_left_in_a_bucket(rig, s3, bucket, stage):
    other, run = rig.thorough("Grace"), rig.thorough()
    STAGES[stage](rig)
    assert objects_with(SECRET, s3, bucket)
    assert run.delete()
    assert objects_with(SECRET, s3, bucket) + objects_with(run.id, s3, bucket) + rig.traces() == []
    assert other.result() == "Grace" * 30_000


def test_a_fork_keeps_its_copy_of_the_same_value(rig, s3, bucket):
    run = rig.thorough()
    fork = run.fork("first")
    rig.worker.work()
    assert run.delete().forks == [fork.id]
    assert fork.result() == SECRET * 30_000
    fork.delete()
    assert objects_with(SECRET, s3, bucket) == []


def test_what_another_process_has_stored_since_a_listing_goes_too(rig, s3, bucket):
    run = rig.thorough()
    fsspec.filesystem("s3").ls(f"{bucket}/blobs/{run.id}")
    s3.put_object(Bucket=bucket, Key=f"blobs/{run.id}/late", Body=SECRET.encode())
    run.delete()
    assert objects_with(SECRET, s3, bucket) == []


def test_an_erasure_that_the_bucket_refuses_is_not_called_done(rig, s3, bucket):
    """S3 answers 200 to a delete of many objects, and lists those that it has kept."""
    run = rig.thorough()
    denial = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    policy = {"Statement": [denial | {"Resource": f"arn:aws:s3:::{bucket}/*"}]}
    s3.put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy))
    with pytest.raises(stretto.StrettoError, match="blob store"):
        run.delete()
    assert objects_with(SECRET, s3, bucket)
    s3.delete_bucket_policy(Bucket=bucket)
    assert run.delete() and objects_with(SECRET, s3, bucket) + rig.traces() == []
