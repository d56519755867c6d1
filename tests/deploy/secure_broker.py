"""A broker that wants TLS, a SCRAM password and ACLs, as a production cluster does."""

import secrets

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.support.brokers import LocalBroker
from tests.support.processes import free_port
from tests.support.tools import output_of, tool

RESOURCES = {
    "topic": ResourceType.TOPIC,
    "group": ResourceType.GROUP,
    "transactional id": ResourceType.TRANSACTIONAL_ID,
}
OPERATIONS = {operation.name.title().replace("_", ""): operation for operation in AclOperation}


class SecureBroker(LocalBroker):
    """Users come in at `secure_bootstrap`. The tests administer it through the plain listener."""

    def __init__(self, folder):
        port, store, password = free_port(), folder / "broker.p12", secrets.token_hex(8)
        self.secure_bootstrap = f"127.0.0.1:{port}"
        self.certificate = folder / "broker.pem"
        keytool = [tool("keytool"), "-keystore", store, "-storepass", password, "-alias", "broker"]
        subject = ["-dname", "CN=broker", "-ext", "SAN=IP:127.0.0.1"]
        output_of(*keytool, "-genkeypair", "-keyalg", "EC", *subject)
        output_of(*keytool, "-exportcert", "-rfc", "-file", self.certificate)
        properties = {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": store,
            "ssl.keystore.password": password,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "listener.name.sasl_ssl.scram-sha-512.connections.max.reauth.ms": 5000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        super().__init__(properties=properties, listeners={"SASL_SSL": port})

    def set_password(self, user, password):
        mechanism = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        credential = UserScramCredentialUpsertion(user, mechanism, password.encode())
        self.admin.alter_user_scram_credentials([credential])[user].result(60)

    def add_user(self, user, password, grants):
        """`grants` are (resource, name, operation); a name that ends in * is a prefix."""
        self.set_password(user, password)
        bindings = [
            AclBinding(
                RESOURCES[resource],
                name.removesuffix("*"),
                ResourcePatternType.PREFIXED if name.endswith("*") else ResourcePatternType.LITERAL,
                f"User:{user}",
                "*",
                OPERATIONS[operation],
                AclPermissionType.ALLOW,
            )
            for resource, name, operation in grants
        ]
        for created in self.admin.create_acls(bindings).values():
            created.result(60)
