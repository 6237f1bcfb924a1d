//! Making sockets.

use super::{Socket, budget::Budget, lookup};
use crate::driver::{Kind, Visit};
use crate::sys::clock::{MICROSECOND, MILLISECOND};
use crate::sys::net::{self, Address, Transport};
use crate::sys::poll::Interest;
use crate::sys::{Errno, Result};
use crate::thread::Reason;
use crate::wait::Timeout;

impl Socket {
    fn open(address: &Address, transport: Transport, set_up: impl FnOnce(Self) -> Result) -> Result<Self> {
        let kind = if net::is_tcp(address, transport) { Kind::Tcp } else { Kind::OtherSocket };
        let socket = Self::new(net::open(address, transport)?, kind)?;
        set_up(socket).inspect_err(|_| _ = socket.close())?;
        Ok(socket)
    }

    pub fn pair() -> Result<[Self; 2]> {
        let [first, second] = net::pair()?;
        let first = Self::new(first, Kind::OtherSocket)?;
        Ok([first, Self::new(second, Kind::OtherSocket).inspect_err(|_| _ = first.close())?])
    }

    pub fn bind(address: &Address, transport: Transport) -> Result<Self> {
        Self::open(address, transport, |socket| socket.with(|socket| net::bind(socket, address, transport)))
    }

    /// Binds to the first of the host's addresses that this machine has.
    pub fn bind_host(host: &str, port: u16, transport: Transport) -> Result<Self> {
        let mut result = Err(Errno::LOOKUP);
        for address in lookup::resolve_to_the_end(host, port)? {
            result = Self::bind(&address, transport);
            if !result.is_err_and(is_foreign_address) {
                break;
            }
        }
        result
    }

    pub fn connect(address: &Address, transport: Transport, timeout: Timeout) -> Result<Self> {
        let mut budget = Budget::new(timeout)?;
        Self::open(address, transport, |socket| socket.establish(address, &mut budget))
    }

    /// Tries each of the host's addresses in turn. A silent one gets only its share of the time.
    pub fn connect_host(host: &str, port: u16, transport: Transport, timeout: Timeout) -> Result<Self> {
        let mut budget = Budget::new(timeout)?;
        let addresses = lookup::resolve_within(host, port, &mut budget)?;
        let mut failure = None;
        for (tried, address) in addresses.iter().enumerate() {
            match Self::connect(address, transport, budget.share(addresses.len() - tried)) {
                // That this machine lacks IPv6 says less than whatever another address gave.
                Err(error) if is_foreign_address(error) => failure = failure.or(Some(error)),
                Err(error) if error != Errno::CANCELED => failure = Some(error),
                result => return result,
            }
        }
        Err(failure.unwrap_or(Errno::LOOKUP))
    }

    fn establish(self, address: &Address, budget: &mut Budget) -> Result {
        // Returns false if the listener has no room.
        let attempt = |visit: &mut Visit| {
            // Within one machine the first call does all the work, but still does not say so.
            let connect = || net::connect(visit.descriptor, address);
            match connect().or_else(|error| if error == Errno::INPROGRESS { connect() } else { Err(error) }) {
                Err(Errno::INPROGRESS) => Err(Errno::AGAIN),
                Err(Errno::AGAIN) => Ok(false),
                result => result.map(|()| true),
            }
        };
        let mut pause = 100 * MICROSECOND;
        while !self.retry(budget, Interest::WRITE, Reason::Connect, attempt)? {
            let Timeout(left) = budget.share(1);
            if left == 0 {
                return Err(Errno::TIMEDOUT);
            }
            budget.caller.sleep(Timeout(if left < 0 { pause } else { pause.min(left) }))?;
            pause = (2 * pause).min(50 * MILLISECOND);
        }
        Ok(())
    }
}

fn is_foreign_address(error: Errno) -> bool {
    matches!(error, Errno::AFNOSUPPORT | Errno::ADDRNOTAVAIL)
}
