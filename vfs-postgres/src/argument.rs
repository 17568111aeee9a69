//! The arguments of a routine, either bound to a prepared statement or written into its text.

use sqlx::error::BoxDynError;
use sqlx::postgres::PgArguments;
use sqlx::{Arguments, Encode, Postgres, Type, TypeInfo};

pub(crate) trait Argument: Sync {
    fn bind(&self, arguments: &mut PgArguments) -> Result<(), BoxDynError>;

    /// Appends the value as an SQL expression of its type.
    fn inline(&self, sql: &mut String);
}

impl<'q, T: Literal + Type<Postgres> + Encode<'q, Postgres> + Sync> Argument for T {
    fn bind(&self, arguments: &mut PgArguments) -> Result<(), BoxDynError> {
        arguments.add(self)
    }

    fn inline(&self, sql: &mut String) {
        sql.push('(');
        self.write(sql);
        sql.extend([")::", T::type_info().name()]);
    }
}

/// Text and bytes are written in hexadecimal, so no value is ever quoted or escaped.
trait Literal {
    fn write(&self, sql: &mut String);
}

impl Literal for i64 {
    fn write(&self, sql: &mut String) {
        sql.push_str(&self.to_string());
    }
}

impl Literal for bool {
    fn write(&self, sql: &mut String) {
        sql.push_str(if *self { "true" } else { "false" });
    }
}

impl Literal for &[u8] {
    fn write(&self, sql: &mut String) {
        sql.extend(["decode('", &hex::encode(self), "','hex')"]);
    }
}

impl Literal for &str {
    fn write(&self, sql: &mut String) {
        sql.push_str("convert_from(");
        self.as_bytes().write(sql);
        sql.push_str(",'UTF8')");
    }
}

impl Literal for String {
    fn write(&self, sql: &mut String) {
        self.as_str().write(sql);
    }
}

impl<T: Literal> Literal for Option<T> {
    fn write(&self, sql: &mut String) {
        match self {
            Some(value) => value.write(sql),
            None => sql.push_str("null"),
        }
    }
}

impl<T: Literal> Literal for Vec<T> {
    fn write(&self, sql: &mut String) {
        sql.push_str("array[");
        for (index, item) in self.iter().enumerate() {
            sql.push_str(if index > 0 { "," } else { "" });
            item.write(sql);
        }
        sql.push(']');
    }
}
