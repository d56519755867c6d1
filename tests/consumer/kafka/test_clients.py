"""Which failures of a client are waited out, and which stop the worker."""

import socket
import threading
from contextlib import closing, suppress

import pytest

from consumer.errors import BadSettings, Failure, Outage
from consumer.kafka.clients import Clients
from consumer.settings import Settings, load_settings
from tests.support.commands import worker_thread
from tests.support.processes import wait_for

SASL_HANDSHAKE = (17).to_bytes(2)  # its key in Kafka's protocol


def clients_with(**kafka):
    return Clients(Settings(name="shop", topics={"input": "baskets"}, kafka=kafka))


def hang_up_at_each_login(server, broker):
    """Pass requests on to a real broker, as a load balancer does, until one starts a login."""

    def frame(connection):
        size = connection.recv(4, socket.MSG_WAITALL)
        return size and size + connection.recv(int.from_bytes(size), socket.MSG_WAITALL)

    with suppress(OSError):
        while client := server.accept()[0]:
            with client, socket.create_connection(broker.rsplit(":", 1)) as upstream:
                while (request := frame(client)) and request[4:6] != SASL_HANDSHAKE:
                    upstream.sendall(request)
                    client.sendall(frame(upstream))


def test_a_login_that_is_cut_off_is_an_outage(kafka):
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(
            target=hang_up_at_each_login, args=(server, kafka.bootstrap), daemon=True
        ).start()
        login = {"sasl.mechanism": "PLAIN", "sasl.username": "shop", "sasl.password": "right"}
        address = f"127.0.0.1:{server.getsockname()[1]}"
        clients = clients_with(
            **login, **{"bootstrap.servers": address, "security.protocol": "SASL_PLAINTEXT"}
        )
        with pytest.raises(Outage, match="could not log in"):
            clients.require_broker(1)


def test_a_worker_that_the_group_has_fenced_for_good_stops(deploy):
    settings = load_settings(deploy(kafka={"group.instance.id": "shared"}).config)
    with worker_thread(settings) as (first, running):
        wait_for(lambda: first.ready, 180)
        with closing(Clients(settings).member()) as namesake:
            namesake.subscribe([settings.changelog_topic])
            wait_for(lambda: namesake.poll(0.05) is None and running.done(), 30)
    with pytest.raises(Failure, match=r"group\.instance\.id"):
        running.result()


def test_a_worker_that_the_new_group_protocol_turns_away_stops(deploy):
    shop = deploy()
    protocol = {"group.protocol": "consumer", "group.remote.assignor": "unheard-of"}
    shop.configure(kafka={"bootstrap.servers": shop.broker.bootstrap, **protocol})
    with worker_thread(load_settings(shop.config)) as (_, running):
        wait_for(running.done, 180)
    with pytest.raises(Failure, match="assignor"):
        running.result()


def token_with_expiry_in_milliseconds(config):
    return "token", 1e13


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        ("nowhere:token", "No module named 'nowhere'"),
        ("os:sep", "os:sep is no function"),
        ("builtins:str", "must return a token and when it expires"),
        (f"{__name__}:token_with_expiry_in_milliseconds", "in epoch seconds"),
    ],
)
def test_a_wrong_token_callback_is_named(callback, message):
    with pytest.raises(BadSettings, match=message):
        clients_with(oauth_cb=callback).admin()
