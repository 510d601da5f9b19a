#include "proxy/catalog/lookup.hpp"

#include <fmt/core.h>

#include "proxy/postgres/sql_text.hpp"

namespace tidemark::lookup {

// A function without a schema stands for every one so named, since each client has its own search path.
// Compiled functions count as plain where they are immutable, or come from an extension that only computes.
std::string postgres_sql(std::span<const ObjectName> objects) {
  std::string wanted;
  for (std::size_t index = 0; index < objects.size(); ++index) {
    const ObjectName& object = objects[index];
    wanted +=
        fmt::format("{}({}, '{}', {}::name, {}::name)", index == 0 ? "" : ", ", index, static_cast<char>(object.type()),
                    postgres::literal(object.schema()), postgres::literal(object.name()));
  }
  return fmt::format(R"(
WITH wanted (i, type, schema, name) AS (VALUES {}),
relations AS (
  SELECT i, c.oid, schema, nspname, relkind, relrowsecurity, relpersistence = 'p' AND relkind IN ('r', 'p', 'm') AS stored
  FROM wanted JOIN pg_class c ON relname = name
  JOIN pg_namespace n ON n.oid = relnamespace AND schema IN ('', nspname)
  WHERE type = 'r' AND relpersistence <> 't' AND relkind NOT IN ('i', 'I', 'c')),
functions AS (
  SELECT i, type, p.oid FROM wanted JOIN pg_proc p ON proname = name
  JOIN pg_namespace n ON n.oid = pronamespace AND schema IN ('', nspname) WHERE type = 'f'
  UNION SELECT i, type, p.oid FROM wanted, pg_proc p WHERE type = 't' AND p.oid >= 16384 AND EXISTS (
    SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = p.oid AND classid IN (
      'pg_trigger'::regclass, 'pg_attrdef'::regclass, 'pg_constraint'::regclass, 'pg_policy'::regclass)))
SELECT i, 'in schema', nspname::text FROM relations WHERE schema = '' AND (relrowsecurity OR NOT stored)
UNION SELECT i, CASE WHEN stored THEN 'plain' WHEN relkind = 'v' THEN 'query' ELSE 'unsafe' END,
  CASE WHEN relkind = 'v' THEN pg_get_viewdef(oid) END FROM relations WHERE schema <> '' OR stored
UNION SELECT i, 'query', 'SELECT ' || pg_get_expr(polqual, polrelid) FROM relations r JOIN pg_policy ON polrelid = r.oid
  WHERE schema <> '' AND relrowsecurity AND polcmd IN ('r', '*') AND polqual IS NOT NULL
UNION SELECT i, CASE WHEN lanname = 'sql' THEN 'query' WHEN lanname = 'plpgsql' THEN 'routine'
  WHEN lanname NOT IN ('c', 'internal') THEN 'opaque'
  WHEN provolatile = 'i' OR probin IN ('$libdir/pgcrypto', '$libdir/unaccent', '$libdir/uuid-ossp') THEN 'plain'
  WHEN provolatile = 's' OR lanname = 'internal' OR type = 't' THEN 'unsafe' ELSE 'opaque' END,
  CASE WHEN lanname IN ('sql', 'plpgsql') THEN coalesce(pg_get_function_sqlbody(p.oid), prosrc) END
  FROM functions JOIN pg_proc p USING (oid) JOIN pg_language l ON l.oid = prolang
UNION SELECT i, 'query', 'SELECT ' || pg_get_expr(proargdefaults, 0) FROM functions JOIN pg_proc USING (oid)
  WHERE proargdefaults IS NOT NULL
UNION SELECT i, 'query', 'SELECT ' || step::regproc || '()' FROM functions JOIN pg_aggregate ON aggfnoid = oid,
  unnest(ARRAY[aggtransfn, aggfinalfn, aggmtransfn, aggminvtransfn, aggmfinalfn]::oid[]) step WHERE step <> 0
UNION SELECT i, 'sets off', NULL FROM wanted JOIN pg_class c ON relname = name
  JOIN pg_namespace n ON n.oid = relnamespace AND schema IN ('', nspname)
  WHERE type = 'w' AND (relhasrules OR relhassubclass OR relrowsecurity
    OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgfoid::regproc::text !~ '^"RI_FKey_(check|noaction|restrict)')
    OR EXISTS (SELECT FROM pg_depend own JOIN pg_depend d USING (classid, objid)
      WHERE own.refclassid = 'pg_class'::regclass AND own.refobjid = c.oid AND d.refclassid = 'pg_proc'::regclass))
UNION SELECT i, 'disguise', concat_ws(chr(9), sign, nspname, proname) FROM wanted, pg_proc p
  JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang, LATERAL (
    SELECT oprname::text FROM pg_operator WHERE oid >= 16384 AND oprcode = p.oid
    UNION ALL SELECT CASE castcontext WHEN 'e' THEN (SELECT CASE WHEN oid >= 16384 THEN typname::text ELSE '' END
      FROM pg_type WHERE oid = casttarget) ELSE '' END FROM pg_cast WHERE oid >= 16384 AND castfunc = p.oid
    UNION ALL SELECT proname::text WHERE (pronargs - pronargdefaults <= 1 AND (SELECT typtype FROM pg_type
      WHERE oid = proargtypes[0]) IN ('c', 'p')) OR EXISTS (SELECT FROM pg_proc b WHERE b.proname = p.proname AND b.oid < 16384)
  ) signs (sign) WHERE type = 'd' AND p.oid >= 16384 AND provolatile <> 'i' AND lanname NOT IN ('c', 'internal'))",
                     wanted);
}

}  // namespace tidemark::lookup
