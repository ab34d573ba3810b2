# stretto run flow.yaml -s skills.py -i seats='["A1", "A2"]' -i card=4242424242424242
#
# With a wrong card number, a seat that is taken, or more than five seats (which the budget
# cannot pay for), the seats are released and the fallback answers.
name: booking
inputs:
  seats: {type: array, items: {type: string}}
  card: string
limits: {usd: 0.10, time: 1m}
steps:
  - each: seats
    item: seat
    do:
      skill: hold_seat
      undo: {skill: release_seat}
  - skill: check_card
    as: paid_with
  - each: seats
    item: seat
    do: {skill: print_ticket}
    as: tickets
  - set: {booked: true, tickets: "${tickets}", paid_with: "${paid_with}", cost: "${run.cost_usd}"}
fallback:
  - set: {booked: false, cause: "${error.kind}", message: "${error.message}"}
