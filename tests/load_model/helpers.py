import json

from portkit.load_model.evaluation import predict_items
from portkit.load_model.files import FileSet, Origin, PlannedFile
from portkit.load_model.items import Session

ROOT_SESSION = Session()


def create_files(contents):
    """A dict is written as JSON. The home directory is /home, and a client's config directory /home/.<client>."""
    return FileSet().add_resources(
        PlannedFile(path, json.dumps(content) if isinstance(content, dict) else content)
        for path, content in contents.items()
    )


def make_skill(name, body="Work."):
    return f"---\nname: {name}\ndescription: A skill.\n---\n{body}\n"


def make_origin(*components, **options):
    return Origin("team", frozenset(components), **options)


def get_statuses(files, client, session=ROOT_SESSION):
    return {item.path: item.status for item in predict_items(files, client, session)}
