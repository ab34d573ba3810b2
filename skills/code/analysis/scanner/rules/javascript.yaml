languages: [javascript, typescript, tsx]

utils:
  function:
    any: [{kind: function_declaration}, {kind: function_expression}, {kind: arrow_function}, {kind: method_definition}]
  constant: {any: [{kind: string}, {kind: template_string, not: {has: {kind: template_substitution}}}]}
  first-argument: {has: {field: arguments, kind: arguments, has: {nthChild: 1, pattern: $VALUE}}}
  request: {kind: member_expression, regex: '^(req|request|ctx|ctx\.request)\.(query|body|params|headers|cookies)$'}
  address: {kind: member_expression, regex: '^((window|document)\.)?location\.(hash|search|href)$|^document\.(URL|referrer)$'}
  input: {any: [{matches: request}, {matches: address}]}
  harmless:
    kind: call_expression
    has: {field: function, regex: '(?i)(^|\.)(Number|parseInt|parseFloat|Boolean|encodeURIComponent|escape\w*|sanitize\w*|quote)$'}
  shell:
    kind: call_expression
    has: {field: function, regex: '^((cp|child_?[pP]rocess|shell)\.)?exec(Sync)?$'}
    matches: first-argument
    inside: {kind: program, stopBy: end, regex: child_process|shelljs}
  evaluation:
    any:
      - {kind: call_expression, has: {field: function, regex: '^(eval|vm\.runIn\w+Context)$'}, matches: first-argument}
      - {kind: new_expression, has: {field: constructor, regex: ^Function$}, all: [{has: {field: arguments, has: {nthChild: {position: 1, reverse: true}, pattern: $VALUE}}}]}

rules:
  - id: js-sql-injection
    category: unsafe
    severity: high
    cwe: 89
    message: Input from a request becomes part of an SQL statement.
    fix: Pass the value as a parameter of the statement.
    words: [query(, execute(, raw(, RawUnsafe]
    taint:
      source: {matches: request}
      sink:
        kind: call_expression
        has: {field: function, regex: '\.(query|execute|raw|\$(query|execute)RawUnsafe)$'}
        matches: first-argument
      evidence: '(?i)["''`]\s*(select|insert|update|delete)\s'
      sanitizer: {any: [{matches: harmless}, {kind: object}, {kind: call_expression, has: {kind: template_string}}]}
    finds: ["app.get('/', (req, res) => { const { id } = req.params; db.query(`SELECT * FROM t WHERE id = ${id}`) })"]
    spares:
      - "function f(req) { db.query('SELECT * FROM t WHERE id = $1', [req.params.id]) }"
      - "function f(req) { db.query({ text: 'SELECT $1', values: [req.params.id] }) }"
      - "function f(req) { db.query(sql`SELECT ${req.params.id}`) }"

  - id: js-command-injection
    category: unsafe
    severity: high
    cwe: 78
    message: Input from a request becomes part of a shell command.
    fix: Use `execFile`, with a list of arguments.
    words: [child_process, shelljs]
    taint: {source: {matches: request}, sink: {matches: shell}, sanitizer: {matches: harmless}}
    finds: ["import { exec } from 'child_process'; function f(req) { exec('ping ' + req.query.host) }"]
    spares: ["import cp from 'child_process'; function f(req) { /a/.exec(req.query.host) }"]

  - id: js-code-injection
    category: unsafe
    severity: high
    cwe: 95
    message: Outside input is run as code.
    fix: Parse it as data.
    words: [eval(, new Function, runIn]
    taint: {source: {matches: input}, sink: {matches: evaluation}, sanitizer: {matches: harmless}}
    finds: ["function f(req) { return eval(req.body.sum) }"]
    spares: ["function f(req) { return eval('1 + ' + Number(req.body.n)) }"]

  - id: js-path-traversal
    category: unsafe
    severity: high
    cwe: 22
    message: Input from a request chooses a file's path.
    fix: Keep only its last part, or check that the resolved path stays inside its folder.
    words: [File, Stream, unlink]
    taint:
      source: {matches: request}
      sink:
        kind: call_expression
        has: {field: function, regex: '(^|\.)((readFile|writeFile|unlink)(Sync)?|create(Read|Write)Stream|sendFile)$'}
        matches: first-argument
        not: {regex: '\broot\b'}
      sanitizer: {any: [{matches: harmless}, {pattern: path.basename($$$)}]}
    finds: ["function f(req, res) { res.sendFile(path.join(dir, req.params.name)) }"]
    spares: ["function f(req, res) { res.sendFile(req.params.name, { root: dir }) }"]

  - id: js-reflected-html
    category: unsafe
    severity: high
    cwe: 79
    message: Outside input is written into a page as HTML.
    fix: Escape it, or set `textContent`.
    words: [.send(, HTML, document.write]
    taint:
      source: {matches: input}
      sink:
        any:
          - {kind: member_expression, regex: '\.(inner|outer)HTML$'}
          - {pattern: document.write($$$)}
          # Express sends text as HTML, and an object as JSON.
          - pattern: res.send($VALUE)
            has: {field: arguments, has: {any: [{kind: binary_expression}, {kind: template_string}]}}
      sanitizer: {matches: harmless}
    finds:
      - "function f() { const q = location.hash; box.innerHTML = `<b>${q}</b>` }"
      - "function f(req, res) { res.send('Hello, ' + req.query.name) }"
    spares:
      - "function f() { box.textContent = location.hash; box.innerHTML = '' }"
      - "function f(req, res) { res.send({ name: req.query.name }) }"

  - id: js-shell
    category: unsafe
    severity: medium
    cwe: 78
    message: A shell runs a command that is put together at run time.
    fix: Use `execFile`, with a list of arguments.
    words: [child_process, shelljs]
    rule: {matches: shell}
    constraints: {VALUE: {any: [{kind: binary_expression}, {kind: template_string, has: {kind: template_substitution}}]}}
    finds: ["const cp = require('child_process'); cp.execSync(`rm ${name}`)"]
    spares: ["const cp = require('child_process'); cp.execSync('git status')"]

  - id: js-eval
    category: unsafe
    severity: medium
    cwe: 95
    message: Text that is made at run time is run as code.
    fix: Use `JSON.parse` or a table of functions.
    words: [eval(, new Function, runIn]
    rule: {matches: evaluation}
    constraints: {VALUE: {not: {matches: constant}}}
    finds: ["eval(text)", "new Function('a', body)"]
    spares: ["new Function('return this')"]

  - id: js-no-tls-check
    category: unsafe
    severity: high
    cwe: 295
    message: The server's certificate is not checked.
    fix: Keep the check, and pass your own authority's certificate as `ca`.
    words: [rejectUnauthorized]
    rule: {kind: pair, regex: '^rejectUnauthorized\s*:\s*false$'}
    finds: ["new Agent({ rejectUnauthorized: false })"]
    spares: ["new Agent({ rejectUnauthorized: true })"]

  - id: js-secret
    category: unsafe
    severity: high
    cwe: 798
    message: A password or a key seems to be written in the code.
    fix: Read it from the environment or a store of secrets, and replace this one.
    rule:
      kind: string
      regex: '^["''][^\s"''{}<>]{12,}["'']$'
      all: [{regex: '\d'}, {regex: '.[a-zA-Z]'}]
      not: {regex: '(?i)example|change|dummy|your|xxx|test|://'}
      inside:
        any: [{kind: variable_declarator}, {kind: assignment_expression}, {kind: pair}]
        has: {nthChild: 1, regex: '(?i)(password|passwd|secret|(secret|api|access|private)_?key|(auth|access|api)_?token)["'']?$'}
    finds: ["const apiKey = 'k9f2m1x8q7w3z5v4'"]
    spares: ["const apiKey = process.env.API_KEY"]

  - id: js-spread-in-reduce
    category: slow
    severity: low
    message: Each step copies all that was gathered so far, which takes quadratic time.
    fix: Change the accumulator in place, or use `flatMap` or `Object.fromEntries`.
    words: [.reduce(]
    rule:
      kind: spread_element
      has: {kind: identifier, pattern: $ALL}
      all:
        - inside: {any: [{kind: array}, {kind: object}]}
        - inside:
            kind: arrow_function
            stopBy: {matches: function}
            has: {field: parameters, has: {nthChild: 1, any: [{pattern: $ALL}, {has: {pattern: $ALL}}]}}
            inside: {kind: arguments, follows: {regex: '\.reduce$', stopBy: end}}
    finds: ["a.reduce((all, b) => ({ ...all, [b]: 1 }), {})"]
    spares: ["a.reduce((all, b) => Object.assign(all, { ...b }), {})"]

  - id: js-blocking-in-handler
    category: slow
    severity: medium
    message: This call blocks the event loop while a request is served.
    fix: Await its asynchronous twin.
    words: [Sync(]
    rule:
      kind: call_expression
      has: {field: function, regex: '(^|\.)(readFile|writeFile|appendFile|readdir|exec|execFile|spawn|pbkdf2|scrypt|hash|compare)Sync$'}
      inside: {matches: function, stopBy: {matches: function}, has: {field: parameters, regex: '^\(\s*req(uest)?\b[^,]*,\s*res'}}
    finds: ["app.get('/', (req, res) => res.end(fs.readFileSync(page)))"]
    spares: ["const page = fs.readFileSync(name)"]

  - id: js-async-foreach
    category: anti-pattern
    severity: medium
    message: "`forEach` waits for none of these calls, and their errors go unhandled."
    fix: Use `for ... of`, or `Promise.all` with `map`.
    words: [.forEach(async]
    rule: {pattern: $_.forEach($VALUE)}
    constraints: {VALUE: {regex: '^async\b'}}
    finds: ["items.forEach(async (a) => { await save(a) })"]
    spares: ["items.forEach(asyncSaver)"]

  - id: js-swallowed-error
    category: anti-pattern
    severity: low
    cwe: 390
    message: Every error of three or more statements is dropped, with no trace and no reason given.
    fix: Catch only what is expected, log it, or say in a comment why it does not matter.
    words: [catch]
    rule:
      kind: catch_clause
      has: {field: body, regex: '^\{\s*\}$'}
      inside: {kind: try_statement, has: {field: body, has: {nthChild: 3}}}
    finds: ["try { f(); g(); h() } catch (e) {}"]
    spares: ["try { f(); g(); h() } catch { /* It is closing anyway. */ }", "try { f() } catch {}"]

  - id: js-debugger
    category: anti-pattern
    severity: medium
    cwe: 489
    message: A `debugger` statement was left in.
    fix: Remove it.
    words: [debugger]
    rule: {kind: debugger_statement}
    finds: ["function f() { debugger; }"]
    spares: ["attach('debugger')"]

  - id: js-nan-comparison
    category: anti-pattern
    severity: medium
    message: Nothing equals NaN, not even NaN.
    fix: Use `Number.isNaN`.
    words: [= NaN]
    rule: {kind: binary_expression, has: {field: right, regex: ^NaN$}, all: [{has: {field: operator, regex: '^[=!]='}}]}
    finds: ["if (a === NaN) f()"]
    spares: ["let a = NaN"]

  - id: js-return-in-finally
    category: anti-pattern
    severity: medium
    cwe: 584
    message: A `return` in `finally` drops any exception that is on its way.
    fix: Return after the `try` statement.
    words: [finally]
    rule: {kind: return_statement, inside: {kind: finally_clause, stopBy: {matches: function}}}
    finds: ["function f() { try { g() } finally { return 1 } }"]
    spares: ["try { g() } finally { h(() => { return 1 }) }"]
