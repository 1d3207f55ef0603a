# vectorduel's Prefect deployments. `vectorduel deploy` registers them and starts a worker.
# What you change here applies at its next start. What you change in Prefect's page stays.
# Paths start from this folder.
name: vectorduel
pull: []  # The flows come with the installed package.

definitions:
  work_pool: &here
    name: vectorduel
    job_variables:
      working_dir: "{{ $PWD }}"

deployments:
  - name: compare
    entrypoint: vectorduel.flows.compare.compare_flow
    work_pool: *here

  - name: retrain
    entrypoint: vectorduel.flows.compare.retrain_flow
    work_pool: *here
    parameters:
      data: data/tickets.csv
      name: tickets
    concurrency_limit: 1
    schedules:
      - slug: weekly
        cron: "0 3 * * 1"  # Mondays at 03:00 UTC.
        active: false

  - name: monitor
    entrypoint: vectorduel.flows.monitor.monitor_flow
    work_pool: *here
    parameters:
      name: tickets
      data: data/fresh.csv
      retrain: false  # true starts retrain when labels show a drop.
    schedules:
      - slug: daily
        cron: "0 2 * * *"  # At 02:00 UTC.
        active: false

  - name: predict
    entrypoint: vectorduel.flows.predict.predict_flow
    work_pool: *here

  - name: study
    entrypoint: vectorduel.flows.study.study_flow
    work_pool: *here
