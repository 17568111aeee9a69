create view vfs.call_entries as
select seq, org, user_id, session, id, summary, targets, detail, approval,
    vfs.micros(made_at) as micros,
    case when state = 'running' and lease_ends <= now() then 'unknown' else state end as state,
    approver, receipt, case when output_expires > now() then output end as output, holds
from vfs.calls;

create function vfs.find_call(_org text, _session text, _user text, _id text)
returns setof vfs.call_entries language plpgsql stable as $$
begin
    return query select * from vfs.call_entries
    where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true);
end $$;

create function vfs.list_calls(
    _org text, _session text, _user text, _since bigint, _until bigint, _before bigint,
    _limit bigint
) returns setof vfs.call_entries language plpgsql stable as $$
declare
    entry vfs.call_entries;
    entries refcursor;
begin
    if _session is null then
        open entries for select * from vfs.call_entries
        where org = _org and seq > 0 and seq < _before and user_id = coalesce(_user, user_id)
            and micros >= _since and micros < _until
        order by seq desc limit _limit;
    else
        open entries for select * from vfs.call_entries
        where (org, session) = (_org, _session) and seq < _before
            and user_id = coalesce(_user, user_id) and micros >= _since and micros < _until
        order by seq desc limit _limit;
    end if;
    loop
        fetch entries into entry;
        exit when not found;
        entry.output := null;
        return next entry;
    end loop;
end $$;

-- The outcome is started, claimed or unapproved.
create procedure vfs.begin_call(
    _org text, _session text, _user text, _id text,
    _summary text, _targets text, _detail text, _approval text, _lease bigint,
    inout outcome text default null
) language plpgsql as $$
declare
    given_by text;
begin
    call vfs.start_write();
    if _approval is not null then
        given_by := vfs.spend_approval(_org, _user, _approval);
        if given_by is null then
            perform from vfs.calls
            where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true);
            outcome := case when found then 'claimed' else 'unapproved' end;
            rollback;
            return;
        end if;
    end if;
    insert into vfs.calls (org, session, user_id, id, holds, made_at, state, lease_ends, approval,
        approver, summary, targets, detail)
    values (_org, _session, _user, _id, true, clock_timestamp(), 'running', vfs.from_now(_lease),
        _approval, given_by, _summary, _targets, _detail)
    on conflict do nothing;
    if found then
        outcome := 'started';
        commit;
    else
        outcome := 'claimed';
        rollback;
    end if;
end $$;

-- Renewing and finishing do not wait for the disk. If a crash undoes either, the call reads as
-- unknown and still holds its id, just as if its process had died a moment sooner.
create procedure vfs.renew_call(_org text, _session text, _user text, _id text, _lease bigint)
language plpgsql as $$
begin
    call vfs.start_write();
    set local synchronous_commit = off;
    update vfs.calls set lease_ends = vfs.from_now(_lease)
    where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true)
        and state = 'running';
    commit;
end $$;

create procedure vfs.finish_call(
    _org text, _session text, _user text, _id text, _state text, _output text, _keep_for bigint,
    inout finished boolean default null
) language plpgsql as $$
begin
    call vfs.start_write();
    set local synchronous_commit = off;
    update vfs.calls
    set state = _state, holds = nullif(_state <> 'not_started', false), lease_ends = null,
        output = _output,
        output_expires = case when _output is not null then vfs.from_now(_keep_for) end
    where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true)
        and state in ('running', 'unknown');
    finished := found;
    -- Each output that is added pays for removing a few that have expired.
    if _output is not null then
        update vfs.calls set output = null, output_expires = null
        where ctid = any (array(
            select ctid from vfs.calls where org = _org and output_expires <= now()
            order by output_expires limit 4 for update skip locked));
    end if;
    commit;
end $$;

create procedure vfs.withdraw_call(_org text, _session text, _user text, _id text)
language plpgsql as $$
declare
    spent text;
begin
    call vfs.start_write();
    -- Every writer locks an approval before a call.
    select approval into spent from vfs.calls
    where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true);
    perform from vfs.approvals where (org, id) = (_org, spent) for update;
    delete from vfs.calls
    where (org, session, user_id, id, holds) = (_org, _session, _user, _id, true)
        and state = 'running' and receipt is null
    returning approval into spent;
    update vfs.approvals set state = 'approved' where (org, id) = (_org, spent) and state = 'spent';
    commit;
end $$;

create procedure vfs.decline_call(
    _org text, _session text, _user text, _id text,
    _summary text, _targets text, _detail text, _approval text, _state text
) language plpgsql as $$
begin
    call vfs.start_write();
    insert into vfs.calls (org, session, user_id, id, made_at, state, approval, summary, targets,
        detail)
    values (_org, _session, _user, _id, clock_timestamp(), _state, _approval, _summary, _targets,
        _detail);
    commit;
end $$;
