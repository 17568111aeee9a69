-- Purges of one organisation take turns, and lock rows in the order that writers do: approvals,
-- calls, areas. They touch many rows, so they are planned for each call.
create procedure vfs.start_purge(_lock bigint) language plpgsql as $$
begin
    call vfs.start_write();
    set local plan_cache_mode = force_custom_plan;
    set local enable_seqscan = on;
    set local enable_bitmapscan = on;
    set local jit = off;
    perform pg_advisory_xact_lock(_lock);
end $$;

-- Whether a JSON list of targets or bases names one of the files.
create function vfs.names_any(_list text, _files jsonb[]) returns boolean language sql immutable
    return exists (
        select from jsonb_array_elements(_list::jsonb) item where item -> 'file' = any (_files));

create function vfs.scrub_targets(_targets text, _file jsonb, _digests text[])
returns text language sql stable
    return (
        select coalesce(jsonb_agg(
            case when item -> 'file' = _file and item -> 'content' ->> 1 = any (_digests)
                then item - 'content' else item end order by n), '[]')::text
        from jsonb_array_elements(_targets::jsonb) with ordinality items (item, n));

-- An item of a receipt is [after, [number, digest, size, ...]].
create function vfs.scrub_receipt(_receipt text, _numbers bigint[], _digests text[])
returns text language sql stable strict
    return (
        select coalesce(jsonb_agg(
            case when (item -> 1 ->> 0)::bigint = any (_numbers)
                    and item -> 1 ->> 1 = any (_digests)
                then jsonb_set(jsonb_set(item, '{1,1}', 'null'), '{1,2}', 'null')
                else item end order by n), '[]')::text
        from jsonb_array_elements(_receipt::jsonb) with ordinality items (item, n));

-- _places are the file and then the folders above it, as JSON.
create procedure vfs.redact_versions(
    _lock bigint, _org text, _owner text, _area text, _path text, _numbers bigint[], _places text[],
    inout purged_versions bigint default null, inout purged_calls bigint default null
) language plpgsql as $$
declare
    places constant jsonb[] := _places::jsonb[];
    digests text[];
    freed bigint;
    outputs bigint;
begin
    call vfs.start_purge(_lock);
    select array_agg(number), array_agg(encode(digest, 'hex')), sum(size)
    into _numbers, digests, freed
    from vfs.versions
    where (org, owner, area, path) = (_org, _owner, _area, _path) and number = any (_numbers)
        and digest is not null and number < (
            select max(number) from vfs.versions
            where (org, owner, area, path) = (_org, _owner, _area, _path));
    update vfs.versions set digest = null, size = null, content = null, redacted = true
    where (org, owner, area, path) = (_org, _owner, _area, _path) and number = any (_numbers);
    get diagnostics purged_versions = row_count;

    -- Every organisation can reach a global area.
    update vfs.approvals
    set targets = vfs.scrub_targets(targets, places[1], digests), shown = null,
        state = case state when 'pending' then 'expired' else state end
    where (_org = '' or org = _org)
        and (vfs.names_any(targets, places) or vfs.names_any(basis, places[:1]));
    update vfs.calls
    set targets = vfs.scrub_targets(targets, places[1], digests),
        receipt = vfs.scrub_receipt(receipt, coalesce(_numbers, '{}'), coalesce(digests, '{}')),
        output = null, output_expires = null
    where (_org = '' or org = _org) and vfs.names_any(targets, places);
    get diagnostics purged_calls = row_count;
    -- A command can print a file that it does not name.
    update vfs.calls set output = null, output_expires = null
    where (_org = '' or org = _org) and (_owner = '' or user_id = _owner)
        and output_expires is not null;
    get diagnostics outputs = row_count;
    purged_calls := purged_calls + outputs;

    update vfs.areas set bytes = greatest(bytes - freed, 0)
    where (org, owner, area) = (_org, _owner, _area) and freed > 0;
    commit;
end $$;

create procedure vfs.redact_calls(
    _lock bigint, _orgs text[], _sessions text[], _users text[], _ids text[],
    inout purged_versions bigint default 0, inout purged_calls bigint default null
) language plpgsql as $$
begin
    call vfs.start_purge(_lock);
    update vfs.approvals set state = 'expired', shown = null
    where state = 'pending' and (org, id) in (
        select org, approval from vfs.calls
        where (org, session, user_id, id) in (select * from unnest(_orgs, _sessions, _users, _ids)));
    update vfs.calls set detail = null, output = null, output_expires = null
    where (org, session, user_id, id) in (select * from unnest(_orgs, _sessions, _users, _ids));
    get diagnostics purged_calls = row_count;
    commit;
end $$;

-- Erases a user, or with null the whole organisation. Holding _writers, which every commit to the
-- organisation shares, keeps a commit from adding to a file that is half gone.
create procedure vfs.erase(
    _lock bigint, _writers bigint, _org text, _user text,
    inout purged_versions bigint default null, inout purged_calls bigint default null
) language plpgsql as $$
begin
    call vfs.start_purge(_lock);
    perform pg_advisory_xact_lock(_writers);
    delete from vfs.versions where org = _org and (_user is null or owner = _user);
    get diagnostics purged_versions = row_count;
    delete from vfs.files where org = _org and (_user is null or owner = _user);
    delete from vfs.approvals where org = _org and (_user is null or user_id = _user);
    delete from vfs.calls where org = _org and (_user is null or user_id = _user);
    get diagnostics purged_calls = row_count;
    delete from vfs.areas where org = _org and (_user is null or owner = _user);
    commit;
end $$;

create procedure vfs.prune(
    _lock bigint, _org text, _before bigint, _keep bigint,
    inout purged_versions bigint default 0, inout purged_calls bigint default 0
) language plpgsql as $$
declare
    cutoff constant timestamptz := coalesce(vfs.instant(_before), 'infinity');
begin
    call vfs.start_purge(_lock);
    perform vfs.expire_requests();
    delete from vfs.approvals
    where org = _org and made_at < vfs.instant(_before)
        and (state in ('spent', 'expired') or expires <= now());
    update vfs.calls set output = null, output_expires = null
    where org = _org and output_expires <= now();

    if _before is not null or _keep is not null then
        delete from vfs.calls c using (
            select seq, row_number() over (partition by session, user_id order by seq desc) as rank
            from vfs.calls where org = _org) ranked
        where c.org = _org and c.seq > 0 and c.seq = ranked.seq and rank > coalesce(_keep, 0)
            and c.made_at < cutoff and c.state not in ('running', 'unknown');
        get diagnostics purged_calls = row_count;

        -- What is kept is counted afresh, which also clears the error of sampling.
        with ranked as (
            select owner, area, path, number, size, made_at < cutoff and greatest(_keep, 1) <=
                max(number) over (partition by owner, area, path) - number as dropped, seq
            from vfs.versions where org = _org
        ), dropping as (
            delete from vfs.versions v using ranked r
            where r.dropped and v.org = _org
                and (v.owner, v.area, v.path, v.number) = (r.owner, r.area, r.path, r.number)
            returning 1
        ), recounting as (
            insert into vfs.areas as usage (org, owner, area, bytes, versions, pruned)
            select _org, owner, area, coalesce(sum(size) filter (where not dropped), 0),
                count(*) filter (where not dropped), coalesce(max(seq) filter (where dropped), 0)
            from ranked
            -- Counting the deletions first holds the areas' rows for the shortest time.
            where (select count(*) from dropping) >= 0
            group by owner, area order by owner, area
            on conflict (org, owner, area) do update
            set bytes = excluded.bytes, versions = excluded.versions,
                pruned = greatest(usage.pruned, excluded.pruned)
        )
        select count(*) into purged_versions from dropping;
    end if;
    commit;
end $$;
