# Each night, copy the day's orders of every customer to a warehouse.
#
#   stretto up -s skills.py
#   stretto deploy flow.yaml
#   stretto schedule backfill nightly --since 3d
#   stretto retry RUN --tolerated        # the next morning, for the customers that failed
name: nightly
schedule: {cron: "0 2 * * *", timezone: Europe/Berlin}
labels: {job: etl}
steps:
  - skill: list_customers
    as: customers
  - each: customers
    item: customer
    tolerate: 50%          # A few customers' outages do not cost the others their night.
    errors: missed
    do:
      each: [1, 2, 3]
      item: page
      do: {skill: copy_page, with: {night: "${run.scheduled_at}"}}
  - skill: count_orders
    with: {night: "${run.scheduled_at}"}
    as: orders
output: {orders: "${orders}", missed: "${missed.map(one, one.item)}"}
