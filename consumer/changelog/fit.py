"""Whether a worker could take over what is stored. It changes nothing, and fences no one."""

from consumer.changelog.reader import ChangelogReader
from consumer.changelog.shape import require_fit, too_few_shards
from consumer.kafka.admin import Admin
from consumer.kafka.clients import Clients
from consumer.kafka.topics import require_input, shard_count
from consumer.settings import Settings


def require_stored_fit(clients: Clients, admin: Admin, settings: Settings) -> None:
    """Raise what a worker with these settings would raise once it had a shard."""
    topic = require_input(admin, settings)
    if (changelog := admin.describe(settings.changelog_topic)) is None:
        return
    with ChangelogReader(clients, settings.changelog_topic) as reader:
        for manifest in reader.manifests(reader.extents([0], fenced=False)).values():
            require_fit(manifest, settings, topic)
    if settings.window.per_key and changelog.partitions < (shards := shard_count(settings, topic)):
        raise too_few_shards(settings, changelog.partitions, shards)
