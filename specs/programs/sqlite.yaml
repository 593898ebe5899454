name: sqlite finds the row that it made
command: sqlite3 shop.db
needs: sqlite3
tags: repl
macros:
  sql:
    - submit: ${{ statement }};
    - expect: {output: "sqlite> "}
steps:
  - expect: "sqlite> "
  - use: sql
    with: {statement: "create table orders (id integer, item text)"}
  - use: sql
    with: {statement: "insert into orders values (abs(random() % 9000) + 1000, 'tea')"}
  - submit: select 'order ' || id from orders;
  - capture: {id: 'order (\d{4})'}
  - submit: select upper(item) from orders where id = ${{ id }};
  - expect: {output: TEA}
  - submit: .quit
  - expect:
      exit: 0
      files:
        shop.db: {exists: true}
