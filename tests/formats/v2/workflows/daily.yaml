schedule: {cron: "0 6 * * *", timezone: Europe/Paris}
steps: {skill: note, with: {value: daily}}
