"""Images, databases, jobs, mounts, probes and sizes, and the notes on all that is left."""

import pytest

from cpln_components import CplnError, models

DATABASES = """
db:
  image: postgres:16-alpine
  environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: hunter2, %s}
  volumes: ["./pg:/var/lib/postgresql/data"]
cache: {image: "redis:8", %s}
web: {image: web, environment: {DB: "postgresql://shop:hunter2@db:5432/shop", CACHE: "redis://cache/1"}}
"""
DOCKERFILE = {"app/Dockerfile": "FROM scratch\n"}


def test_postgres_and_redis_become_the_classes(convert):
    result = convert(DATABASES % ("TZ: UTC", "command: redis-server --appendonly yes"))
    assert result.container("db-postgres")["image"] == "postgres:16-alpine"
    assert "web" in result.callers("db-postgres") and "web" in result.callers("cache-redis")
    assert result.env("web") == {
        "DB": "cpln://secret/shop-dev-db-postgres-credentials.url",
        "SECRET_CACHE_PASSWORD": "cpln://secret/shop-dev-cache-redis-credentials.password",
        "CACHE": "redis://:$(SECRET_CACHE_PASSWORD)@cache-redis.shop-dev.cpln.local/1",
    }


def test_they_stay_workloads_where_a_class_would_lose_something(convert):
    result = convert(
        DATABASES % ("POSTGRES_INITDB_ARGS: --locale=C", "command: --maxmemory-policy allkeys-lru")
    )
    assert (result.ports("db"), result.ports("cache")) == ([(5432, "tcp")], [(6379, "tcp")])
    assert result.env("db")["PGDATA"] == "/var/lib/postgresql/data/pgdata"
    assert "since it sets POSTGRES_INITDB_ARGS" in result.notes


def test_one_build_is_one_image_and_one_shot_services_are_jobs(convert):
    result = convert(
        """
        web:
          build: {context: app, args: {A: 1}}
          image: shop
          depends_on: {prepare: {condition: service_completed_successfully}}
          pre_start: [{command: warm up}]
        worker: {image: shop, command: "sh -c 'migrate && work'"}
        prepare: {extends: worker, entrypoint: [python, a.py], command: [b]}
        seed: {image: shop}
        queue: {image: shop, command: celery worker -Q setup}
        setup-ui: {image: shop}
        caller: {image: shop, environment: {UI: "http://setup-ui:8000"}}
        """,
        files=DOCKERFILE,
    )
    assert (
        len({result.container(name)["image"] for name in result.specs}) == result.program.count("Image(") == 1
    )
    jobs = sorted(name for name, spec in result.specs.items() if spec["type"] == "cron")
    assert jobs == ["prepare", "seed", "web-start-1"]
    assert (result.container("prepare")["command"], result.container("prepare")["args"]) == (
        "python",
        ["a.py", "b"],
    )
    assert "seed: Taken for a task that ends" in result.notes
    assert "after=[prepare, web_start_1]" in result.program


def test_data_gets_volume_sets_and_files_get_secrets(convert, check_style):
    result = convert(
        """
        web:
          build: app
          volumes:
            - ./app:/srv
            - /srv/node_modules
            - ./uploads:/uploads
            - /elsewhere/node_modules
            - /anonymous
            - both:/both
            - ./conf:/conf
            - ./tree:/etc/tree:ro
            - ./logo.png:/logo.png
            - /etc/localtime:/etc/localtime:ro
        worker: {image: app, volumes: ["both:/both", "./run.sh:/run.sh"], entrypoint: /run.sh}
        """,
        "volumes: {both: }",
        DOCKERFILE
        | {"conf/a.ini": "a", "tree/x/b.ini": "b", "logo.png": b"\x89\xff", "run.sh": "#!/bin/bash\n"},
    )
    assert result.mounts("web") == {
        "/uploads": "cpln://volumeset/web-uploads",
        "/anonymous": "cpln://volumeset/web-anonymous",
        "/both": "cpln://volumeset/both",
        "/conf": "cpln://secret/shop-dev-conf",
        "/etc/tree/x/b.ini": "cpln://secret/shop-dev-b-ini",
        "/logo.png": "cpln://secret/shop-dev-logo-png.payload",
    }
    secrets = {each.name: each.data for each in result.objects.every(models.Secret)}
    assert (secrets["shop-dev-conf"], secrets["shop-dev-logo-png"].payload) == ({"a.ini": "a"}, "if8=")
    shared = [
        each.name for each in result.objects.every(models.VolumeSet) if each.spec.file_system_type == "shared"
    ]
    assert (shared, result.specs["web"]["type"], result.specs["worker"]["type"]) == (
        ["both"],
        "stateful",
        "standard",
    )
    assert (result.container("worker")["command"], result.container("worker")["args"]) == (
        "/bin/bash",
        ["/run.sh"],
    )
    assert all(path in result.notes for path in ("/srv ", "/srv/node_modules", "/etc/localtime"))
    check_style([result.program])


def test_what_an_image_declares_as_a_volume_is_kept_or_named(convert, tmp_path, monkeypatch):
    docker = tmp_path / "bin/docker"
    docker.parent.mkdir()
    docker.write_text(
        """#!/bin/sh
        case "$1 $2 $5" in
          "image inspect acme/metrics") echo '{"/etc/metrics":{},"/metrics":{},"/shared":{}}';;
          "image inspect acme/plain") echo null;;
          *) exit 1;;
        esac
        """
    )
    docker.chmod(0o755)
    monkeypatch.setenv("PATH", str(docker.parent), prepend=":")
    result = convert(
        """
        db: {image: mariadb, scale: 2, volumes: ["./my.cnf:/var/lib/mysql/my.cnf"]}
        pg: {image: "postgres:16", environment: {PGDATA: /pg}}
        built: {build: app}
        unknown: {image: acme/wiki, volumes: ["/usr/local/wiki:/shared"]}
        pulled: {image: acme/metrics, volumes: ["/usr/local/metrics:/shared"]}
        plain: {image: acme/plain}
        """,
        files={"app/Dockerfile": 'FROM python AS a\nVOLUME ["/data", "/app"]\nFROM a\n', "my.cnf": "a"},
    )
    assert {name: list(result.mounts(name)) for name in result.specs} == {
        "db": ["/var/lib/mysql"],
        "pg": ["/pg"],
        "built": ["/data"],
        "unknown": ["/shared"],
        "pulled": ["/shared", "/metrics"],
        "plain": [],
    }
    assert "shared," not in result.notes
    assert "built: Its Dockerfile's VOLUME /app" in result.notes
    assert "pulled: Its image's VOLUME /etc/metrics" in result.notes
    assert (
        "\nunknown: Its image is not on this machine" in result.notes and "\nplain: Its" not in result.notes
    )


@pytest.mark.parametrize("file", [".env", "web.env"])
def test_an_env_file_with_cr_line_ends_is_refused(convert, file):
    with pytest.raises(CplnError, match=f"{file}: has lines that end in CR alone"):
        convert("web: {image: web, env_file: web.env}", files={"web.env": "", file: "# a\rA=1\rB=2\r"})


def test_probes_sizes_and_users(convert):
    result = convert("""
        plain:
          image: app
          ports: ["80:8000"]
          healthcheck: {test: "curl -fsS http://localhost:8000/up || exit 1"}
        big:
          image: app
          user: "1001:1002"
          working_dir: /srv
          volumes: [/data]
          deploy: {resources: {limits: {memory: 4.5G, cpus: "0.25"}}}
          healthcheck: {test: [CMD, check], interval: 1m30s, timeout: 500ms, retries: 120}
        small: {image: app, mem_limit: 512MB, cpus: 1.5, scale: 3}
    """)
    assert result.container("plain")["readinessProbe"] == {"httpGet": {"path": "/up", "port": 8000}}
    timing = {"periodSeconds": 90, "timeoutSeconds": 1, "failureThreshold": 20}
    assert result.container("big")["readinessProbe"] == {"exec": {"command": ["check"]}, **timing}
    sizes = {name: (result.container(name)["cpu"], result.container(name)["memory"]) for name in result.specs}
    assert sizes == {"plain": ("250m", "1Gi"), "big": ("600m", "4608Mi"), "small": ("1500m", "512Mi")}
    assert result.specs["big"]["securityOptions"] == {"runAsUser": 1001, "filesystemGroupId": 1002}
    assert result.container("big")["workingDir"] == "/srv"
    assert result.specs["small"]["defaultOptions"]["autoscaling"]["minScale"] == 3


def test_every_key_that_is_left_is_named(convert):
    result = convert(
        """
        web:
          build: {context: app, network: host}
          cap_add: [NET_ADMIN]
          user: postgres
          credential_spec: {file: a}
          deploy: {placement: {constraints: [a]}, resources: {limits: {pids: 5}}}
          x-cpln: {a: 1}
          environment: {CPLN_ORG: a, NOT_SET_ANYWHERE: , B: "${NOR_THIS}"}
          volumes: ["old:/old"]
        debug: {image: app, profiles: [debug]}
        """,
        "volumes: {old: {external: true}}",
        DOCKERFILE,
    )
    keys = (
        "build.network",
        "cap_add",
        "user",
        "credential_spec",
        "deploy.placement",
        "deploy.resources.limits.pids",
        "x-cpln",
    )
    assert [key for key in keys if f"web: {key} is not carried over" not in result.notes] == []
    named = ("CPLN_ORG", "NOT_SET_ANYWHERE", "NOR_THIS", "Left out debug", "volumes.old: external")
    assert [each for each in named if each not in result.notes] == []


def test_awkward_names_and_text_stay_text(convert, check_style):
    result = convert(r"""
        class: {image: app, expose: [8000]}
        "1": {image: app, environment: {A: "{x} \"' \\ \n http://class:8000 é", B: "\"\"\"\n$$x"}}
        a_b: {image: app}
        a.b: {image: app}
        Org: {image: app, ports: ["80:80"]}
    """)
    assert sorted(result.specs) == ["a-b", "a-b-app", "app-1", "class", "org"]
    assert result.env("app-1") == {
        "A": "{x} \"' \\ \n http://class.shop-dev.cpln.local:8000 é",
        "B": '"""\n$x',
    }
    check_style([result.program])


@pytest.mark.parametrize(
    ("services", "cause"),
    [
        ('web: {image: "a:${TAG:?}"}', "TAG is missing a value. Copy .env.example to .env"),
        ("web: {image: app, prots: []}", "prots"),
        ("web: {image: app, profiles: [b]}", "no service would run"),
        ('web: {image: node, working_dir: /app, volumes: [".:/app"]}', "Give it a Dockerfile"),
        ('web: {image: app, volumes: ["./a.db:/a.db"]}', "Mount its folder instead"),
        ('web: {build: "https://example.com/a.git"}', "needs a local Dockerfile"),
    ],
)
def test_what_cannot_be_deployed_stops_with_its_cause(convert, services, cause):
    with pytest.raises(CplnError, match=cause):
        convert(services, files={".env.example": ""})
