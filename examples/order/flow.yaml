# stretto run flow.yaml -s skills.py -i customer=ada -i item=lamp -i price=250
# A saga: if a later step fails, the earlier ones are undone. While a file named `strike` exists,
# shipping fails. Delete it, and `stretto retry RUN` reserves and charges again, but asks no more.
name: order
inputs: {customer: string, item: string, price: number}
concurrency: {key: "orders-of-${customer}"}
steps:
  - skill: reserve
    as: reservation
    undo: {skill: release}
  - if: price > 100
    then:
      - id: review
        ask: Accept ${customer}'s order of a ${item} for ${price}?
        choices: [accept, refuse]
        timeout: 3d
        default: refuse
        as: verdict
      - if: verdict == "refuse"
        then: {fail: The order was refused.}
  - skill: charge
    as: payment
    undo: {skill: refund}
  - skill: ship
    as: parcel
output: {payment: "${payment}", parcel: "${parcel}"}
