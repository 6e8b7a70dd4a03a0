"""botocore clients, set up from the `AWS_*` variables and files as AWS's own tools are."""

import os
import threading
from functools import lru_cache
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from topoglot.errors import InputError

NO_CREDENTIALS = (
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; "
    "on EC2, set TOPOGLOT_S3_INSTANCE_ROLE=1"
)

_lock = threading.Lock()


def s3_client(*, signed: bool, stall_s: float) -> Any:
    """A client, or None if it should sign its requests but there are no credentials.

    A request fails once no byte has moved for `stall_s`, however long it has taken in all.
    """
    names = [name for name in os.environ if name.startswith(("AWS_", "TOPOGLOT_S3_"))]
    with _lock:
        try:
            return _client(signed, stall_s, tuple((name, os.environ[name]) for name in names))
        except (BotoCoreError, ClientError, ValueError, OSError) as error:
            fix = "check AWS_PROFILE and the other AWS_ variables"
            raise InputError(f"the S3 settings cannot be used: {error}", fix) from error


@lru_cache(maxsize=8)
def _client(signed: bool, stall_s: float, variables: tuple[tuple[str, str], ...]) -> Any:
    settings = dict(variables)
    session = botocore.session.Session()
    if not settings.get("TOPOGLOT_S3_INSTANCE_ROLE"):
        session.get_component("credential_provider").remove("iam-role")  # EC2's metadata service.
    if settings.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true", "on", "yes"):
        signed = False
    elif signed and session.get_credentials() is None:
        return None
    config = Config(
        signature_version="s3v4" if signed else UNSIGNED,
        connect_timeout=stall_s,  # urllib3 also applies this to each block that it sends.
        read_timeout=stall_s,
        retries={"total_max_attempts": 1},
        max_pool_connections=32,
        tcp_keepalive=True,
        parameter_validation=False,
        defaults_mode="legacy",  # In the mode "auto", botocore asks the metadata service.
        # `Bucket` sends a checksum with every body, so that none is hashed or read twice.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        s3={"payload_signing_enabled": False},
    )
    # The region is only a first guess: botocore follows S3's answer to each bucket's own region.
    region = settings.get("AWS_REGION") or session.get_config_variable("region") or "us-east-1"
    client = session.create_client("s3", region, config=config)
    for operation in ("PutObject", "UploadPart"):
        client.meta.events.register(f"before-sign.s3.{operation}", _declare_type)
    return client


def _declare_type(request: Any, **_: Any) -> None:
    """SeaweedFS gzips a body of unknown type, which can triple the time that it spends on it."""
    if "Content-Type" not in request.headers:
        request.headers["Content-Type"] = "application/x-topoglot"
