"""Reaching a cluster, creating its topics and asking how far a group has come."""

import asyncio
import logging
import ssl
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from streamgeo.kafka.settings import DEFAULT_PARTITIONS, BrokerError, Connection, checked_name

log = logging.getLogger(__name__)

RETRY_SECONDS = 0.5
REMINDER_SECONDS = 30

_LOGIN_ERRORS = (
    errors.SaslAuthenticationFailed,
    errors.AuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)


async def reach(connection: Connection, *, wait: bool = False) -> None:
    """Return once a broker answers. With `wait`, keep trying and say so.

    A refused login or an untrusted certificate is an error at once: waiting would not mend it.
    """
    next_reminder = 0.0
    while problem := await _problem(connection):
        if not wait:
            raise BrokerError(f"cannot reach Kafka at {connection.broker}: {problem}")
        if time.monotonic() >= next_reminder:
            log.warning("waiting for Kafka", extra={"broker": connection.broker, "cause": problem})
            next_reminder = time.monotonic() + REMINDER_SECONDS
        await asyncio.sleep(RETRY_SECONDS)


async def _problem(connection: Connection) -> str | None:
    """Why no broker answers, which aiokafka's own clients log but do not raise."""
    problem = None
    for host, port, _ in collect_hosts(connection.addresses):
        try:
            link = await create_conn(host, port, request_timeout_ms=10_000, **connection.security())
            try:
                await link.send(MetadataRequest([]))
            finally:
                link.close()
        except _LOGIN_ERRORS as error:
            raise BrokerError(f"Kafka at {host}:{port} refused the login: {error}") from error
        except ssl.SSLCertVerificationError as error:
            raise BrokerError(
                f"the certificate of {host}:{port} is not trusted ({error.verify_message}): "
                "check --tls-ca and the host's name"
            ) from error
        except ConnectionRefusedError:
            problem = "nothing listens there. `streamgeo broker` starts a local Kafka"
        except TimeoutError:
            problem = "no answer in 10 seconds"
        except (errors.KafkaError, ssl.SSLError, ConnectionError):
            problem = "it hung up. Check that the TLS and SASL options match the listener"
        except OSError as error:
            problem = str(error)
        else:
            return None
    return problem


@asynccontextmanager
async def admin_client(connection: Connection) -> AsyncIterator[AIOKafkaAdminClient]:
    """A started admin client, whose Kafka errors become `BrokerError`s."""
    await reach(connection)
    admin = AIOKafkaAdminClient(**connection.client_settings())
    try:
        await admin.start()
        yield admin
    except errors.KafkaError as error:
        raise BrokerError(f"Kafka at {connection.broker} failed: {error}") from error
    finally:
        await admin.close()


async def partition_counts(admin: AIOKafkaAdminClient) -> dict[str, int]:
    """Every topic whose partitions all have a leader. Asking for one by name could create it."""
    return {
        topic["topic"]: len(topic["partitions"])
        for topic in await admin.describe_topics()
        if topic["partitions"] and all(part["leader"] >= 0 for part in topic["partitions"])
    }


async def create_topics(
    connection: Connection,
    topics: Iterable[str] | Mapping[str, Mapping[str, str]],
    *,
    partitions: int = DEFAULT_PARTITIONS,
) -> dict[str, int]:
    """Create those that are missing, and return each one's number of partitions.

    `topics` are names, or a mapping from name to configuration. An existing topic is left as it is.
    """
    wanted = topics if isinstance(topics, Mapping) else {name: {} for name in topics}
    async with admin_client(connection) as admin:
        for name in wanted.keys() - await admin.list_topics():
            await _create(admin, checked_name(name), partitions, wanted[name])
        deadline = time.monotonic() + 60
        while missing := wanted.keys() - (counts := await partition_counts(admin)):
            if time.monotonic() > deadline:
                raise BrokerError(f"Kafka has no leader for {', '.join(sorted(missing))}")
            await asyncio.sleep(0.05)
    return {name: counts[name] for name in wanted}


async def _create(
    admin: AIOKafkaAdminClient, name: str, partitions: int, config: Mapping[str, str]
) -> None:
    topic = NewTopic(name, partitions, 1, topic_configs=dict(config))
    topic.replication_factor = -1  # the cluster's default, which NewTopic's constructor refuses
    response = await admin.create_topics([topic])
    _, code, cause = response.topic_errors[0]
    if code not in (0, errors.TopicAlreadyExistsError.errno):
        raise BrokerError(f"cannot create the topic {name}: {cause or errors.for_code(code)}")
