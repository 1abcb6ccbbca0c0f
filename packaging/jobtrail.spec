# scripts/package runs this over a finished build. It defines package_version, package_release, and staged, a
# directory with each package's files, and beside those their lists.
Name: jobtrail
Version: %{package_version}
Release: %{package_release}%{?dist}
Summary: Flight recorder for batch jobs: command line
License: MIT
Requires: jobtrail-common = %{version}-%{release}
# These are loaded when first needed, so rpm does not find them.
Requires: libcurl.so.4()(64bit) libmicrohttpd.so.12()(64bit) libmunge.so.2()(64bit)
Suggests: librdkafka.so.1()(64bit)

%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global __provides_exclude_from ^/usr/lib/jobtrail/

%description
Looks up what batch jobs ran, what they used and how they ended, and records
single commands. It comes with the manual and the optional ld wrapper.

%package common
Summary: Flight recorder for batch jobs: files that its programs share

%description common
The configuration file, the GPU reader, and the preload library with its
Python hook and Lmod module.

%package agent
Summary: Flight recorder for batch jobs: agent
Requires: jobtrail-common = %{version}-%{release}
Requires: libcurl.so.4()(64bit)
Recommends: jobtrail
Suggests: libmicrohttpd.so.12()(64bit) librdkafka.so.1()(64bit)

%description agent
Records every batch job, on the scheduler's host and on each compute node.

%package server
Summary: Flight recorder for batch jobs: server
Requires: jobtrail-common = %{version}-%{release}
Requires: libcurl.so.4()(64bit) libmicrohttpd.so.12()(64bit)
Requires(post): /usr/bin/systemd-sysusers coreutils
Recommends: jobtrail munge
Suggests: librdkafka.so.1()(64bit)

%description server
Joins the agents' records into one store, and serves the API and the
dashboard.

%install
cp -a '%{staged}'/*/. '%{buildroot}'

# A new daemon stays off until the site has configured it. A running one changes to the new release. Removal leaves
# the records, and the user that owns the server's.
%define unit_scripts() \
%preun %1\
if [ $1 = 0 ]; then\
    systemctl --quiet --no-reload disable jobtrail-%1.service || :\
    [ ! -d /run/systemd/system ] || systemctl stop jobtrail-%1.service || :\
fi\
%postun %1\
if [ -d /run/systemd/system ]; then\
    systemctl daemon-reload || :\
    [ $1 = 0 ] || systemctl try-restart jobtrail-%1.service || :\
fi\
%{nil}

%unit_scripts agent

%unit_scripts server

%post server
systemd-sysusers /usr/lib/sysusers.d/jobtrail.conf
[ -e /var/lib/jobtrail-server ] || install -d -m 700 -o jobtrail -g jobtrail /var/lib/jobtrail-server

%files -f %{staged}/jobtrail.files

%files common -f %{staged}/jobtrail-common.files

%files agent -f %{staged}/jobtrail-agent.files

%files server -f %{staged}/jobtrail-server.files
