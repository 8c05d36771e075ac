"""One GVC and its workloads, as a user of the library declares them."""

import os

import bodies

from cpln_components import Gvc, Org, Workload

connect = Org.api if os.environ["BENCH_ROUTE"] == "api" else Org.operator
org = connect(os.environ["CPLN_ORG"], wait="accepted")  # The other sides wait for no rollout.
shop = Gvc("shop", org=org, locations=["aws-eu-central-1"])
for number in range(int(os.environ["BENCH_WORKLOADS"])):
    Workload(f"app-{number}", gvc=shop, image=bodies.image(number), port=8080, env={"NUMBER": str(number)})
