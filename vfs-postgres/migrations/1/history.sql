-- A file's and a whole area's versions lie in order in an index; a folder's are sorted.
create function vfs.list_versions(
    _org text, _owner text, _area text, _path text, _user text, _session text, _before bigint,
    _limit bigint
) returns setof vfs.revisions language plpgsql stable as $$
begin
    if _path = '' then
        return query select * from vfs.revisions
        where (org, owner, area) = (_org, _owner, _area) and seq > 0 and seq < _before
            and user_id = coalesce(_user, user_id) and session = coalesce(_session, session)
        order by seq desc limit _limit;
        return;
    end if;
    return query
    with chosen as not materialized (
        select * from vfs.revisions
        where (org, owner, area) = (_org, _owner, _area) and seq < _before
            and user_id = coalesce(_user, user_id) and session = coalesce(_session, session))
    (select * from chosen where path = _path order by number desc limit _limit)
    union all
    (select * from chosen where path >= _path || '/' and path < _path || '0')
    order by seq desc limit _limit;
end $$;

-- The last visible seq of each area, in order.
create function vfs.newest(_orgs text[], _owners text[], _areas text[])
returns setof bigint language plpgsql stable as $$
begin
    return query
    select coalesce((
        select seq from vfs.versions
        where (org, owner, area) = (_orgs[i], _owners[i], _areas[i]) and seq > 0
        order by seq desc limit 1), 0)
    from generate_series(1, cardinality(_areas)) i;
end $$;

create function vfs.pruned(_orgs text[], _owners text[], _areas text[])
returns bigint language plpgsql stable as $$
begin
    return coalesce(max((
        select pruned from vfs.areas
        where (org, owner, area) = (_orgs[i], _owners[i], _areas[i]))), 0)
    from generate_series(1, cardinality(_areas)) i;
end $$;

-- Waits for every transaction that holds one of the locks now. A lock is given up as soon as it is
-- had, by aborting the block that took it, so writers queue behind one lock at a time at most.
create function vfs.outwait(_locks bigint[]) returns void language plpgsql
set lock_timeout = '15s' as $$
declare
    busy bigint[] := '{}';
    key bigint;
begin
    begin
        foreach key in array _locks loop
            if not pg_try_advisory_xact_lock(key) then
                busy := busy || key;
            end if;
        end loop;
        raise sqlstate 'VF001';
    exception when sqlstate 'VF001' then
    end;
    foreach key in array busy loop
        begin
            perform pg_advisory_xact_lock(key);
            raise sqlstate 'VF001';
        exception when sqlstate 'VF001' then
        end;
    end loop;
end $$;

-- Finds the newest visible seq of some areas and, if it is past _after, waits until no earlier one
-- can still appear. A writer holds one of its area's _lanes from before it draws a seq until it
-- ends.
create function vfs.settle(
    _orgs text[], _owners text[], _areas text[], _lanes bigint[], _after bigint,
    out issued bigint, out newest bigint, out pruned bigint
) language plpgsql as $$
begin
    newest := coalesce(max(seq), 0) from vfs.newest(_orgs, _owners, _areas) seq;
    pruned := vfs.pruned(_orgs, _owners, _areas);
    issued := greatest(newest, pruned, 1);
    if newest > _after then
        perform vfs.outwait(_lanes);
    elsif _after > issued then
        issued := coalesce(pg_sequence_last_value('vfs.versions_seq_seq'), 0);
    end if;
end $$;

-- The versions in a range of seqs. A last row has only a seq: the last one that was pruned, as of
-- the same snapshot.
create function vfs.changes(
    _orgs text[], _owners text[], _areas text[], _after bigint, _newest bigint, _limit bigint
) returns setof vfs.revisions language plpgsql stable as $$
declare
    last vfs.revisions;
begin
    return query
    select r.* from generate_series(1, cardinality(_areas)) i, lateral (
        select * from vfs.revisions
        where (org, owner, area) = (_orgs[i], _owners[i], _areas[i])
            and seq > 0 and seq > _after and seq <= _newest
        order by seq limit _limit) r
    order by r.seq limit _limit;
    last.seq := vfs.pruned(_orgs, _owners, _areas);
    return next last;
end $$;
